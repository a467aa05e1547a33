import { useState } from "react";
import { useDebounce } from "use-debounce";
import { api, type Schemas } from "../../api/client";
import { INPUT_DEBOUNCE_MS, KEEP_PREVIOUS_OPTIONS } from "../../api/queries";
import { useOrganisation } from "../../shell/context";
import { Checkbox, formatCount, Input, Pager, QueryBoundary, Select, usePaging, type FormValues } from "../../ui";

const MAX_LISTED_NAMES = 3;

export type ChosenSites = Schemas["ChosenSite"][] | null;

/** Summarises a site scope. `names` is nullish for the whole organisation. */
export function describeSites(names?: string[] | null) {
  if (!names) return "All sites";
  const hiddenCount = names.length - MAX_LISTED_NAMES;
  return (
    (names.slice(0, MAX_LISTED_NAMES).join(", ") || "No sites left") +
    (hiddenCount > 0 ? ` and ${hiddenCount} more` : "")
  );
}

export const describeChosenSites = (sites: ChosenSites) => describeSites(sites?.map(({ name }) => name));

export function parseSitesField(values: FormValues): string[] | null {
  if (values.getText("sites") === "all") return null;
  if (!values.isChecked("site_ids")) throw new Error("Choose at least one site.");
  return values.getAll("site_ids");
}

/** Selects all sites or a subset. Read the value with `parseSitesField`. */
export function SitesField({ current }: { current?: ChosenSites }) {
  const [scope, setScope] = useState(current ? "selected" : "all");
  return (
    <>
      <Select label="Sites" name="sites" value={scope} onChange={(event) => setScope(event.target.value)}>
        <option value="all">All sites, including future ones</option>
        <option value="selected">Only chosen sites</option>
      </Select>
      {scope === "selected" && <SitePicker current={current?.map(({ id }) => id) ?? []} />}
    </>
  );
}

function SitePicker({ current }: { current: string[] }) {
  const [search, setSearch] = useState("");
  const [selectedIds, setSelectedIds] = useState(current);
  const [debouncedSearch] = useDebounce(search, INPUT_DEBOUNCE_MS);
  const paging = usePaging();
  const params = { path: { organisation: useOrganisation().id }, query: { search: debouncedSearch, ...paging.query } };
  const query = api.useQuery("get", "/api/v1/organisations/{organisation}/sites/", { params }, KEEP_PREVIOUS_OPTIONS);
  const toggleSite = (id: string) =>
    setSelectedIds(
      selectedIds.includes(id) ? selectedIds.filter((selectedId) => selectedId !== id) : [...selectedIds, id],
    );
  return (
    <fieldset>
      <legend>{formatCount(selectedIds.length, "site")} chosen</legend>
      {selectedIds.map((id) => (
        <input key={id} type="hidden" name="site_ids" value={id} />
      ))}
      <Input
        label="Find a site"
        hideLabel
        type="search"
        placeholder="Find a site"
        value={search}
        onChange={(event) => {
          setSearch(event.target.value);
          paging.setOffset(0);
        }}
      />
      <QueryBoundary query={query}>
        {({ count, results }) => (
          <>
            <div className="choices">
              {results.map(({ id, name, building_name }) => (
                <Checkbox
                  key={id}
                  label={`${name} · ${building_name}`}
                  checked={selectedIds.includes(id)}
                  onChange={() => toggleSite(id)}
                />
              ))}
              {count === 0 && <p className="muted">No site matches.</p>}
            </div>
            <Pager paging={paging} count={count} />
          </>
        )}
      </QueryBoundary>
    </fieldset>
  );
}
