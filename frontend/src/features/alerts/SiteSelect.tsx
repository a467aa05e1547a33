import { api } from "../../api/client";
import { useOrganisationPath } from "../../shell/context";
import { QueryBoundary, Select, UNPAGED_QUERY } from "../../ui";

interface SiteScope {
  site?: string | null;
  site_name: string | null;
}

export function SiteSelect({ label, current }: { label: string; current?: SiteScope }) {
  const params = { ...useOrganisationPath().params, query: UNPAGED_QUERY };
  return (
    <QueryBoundary query={api.useQuery("get", "/api/v1/organisations/{organisation}/sites/", { params })}>
      {({ results }) => (
        <Select label={label} name="site" defaultValue={current?.site ?? ""}>
          <option value="">Every site</option>
          {current?.site && !results.some(({ id }) => id === current.site) && (
            <option value={current.site}>{current.site_name}</option>
          )}
          {results.map(({ id, name, building_name }) => (
            <option key={id} value={id}>
              {name}, {building_name}
            </option>
          ))}
        </Select>
      )}
    </QueryBoundary>
  );
}

/** Returns the `site` part of a request body. It is empty while the select is loading, so the site stays unchanged. */
export const parseSiteField = (data: FormData) => (data.has("site") ? { site: String(data.get("site")) || null } : {});
