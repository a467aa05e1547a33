import { api } from "../../api/client";
import { useOrganisation } from "../../shell/context";
import { Select, UNPAGED_QUERY } from "../../ui";

export function useBuildings() {
  return api.useQuery("get", "/api/v1/organisations/{organisation}/buildings/", {
    params: { path: { organisation: useOrganisation().id }, query: UNPAGED_QUERY },
  });
}

export function BuildingOptions() {
  return useBuildings().data?.results.map(({ id, name }) => (
    <option key={id} value={id}>
      {name}
    </option>
  ));
}

export function TimeZoneSelect({ current = Intl.DateTimeFormat().resolvedOptions().timeZone }) {
  const names = new Set(["UTC", current, ...Intl.supportedValuesOf("timeZone")]);
  return (
    <Select label="Time zone" name="timezone" defaultValue={current} hint="Reports and alerts follow the site's clock.">
      {[...names].sort().map((name) => (
        <option key={name} value={name}>
          {name.replaceAll("_", " ")}
        </option>
      ))}
    </Select>
  );
}
