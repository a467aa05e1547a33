import { Building2, SearchX } from "lucide-react";
import { useState } from "react";
import { useSearchParams } from "react-router";
import { useDebounce } from "use-debounce";
import { api, client, unwrapResponse } from "../../api/client";
import { INPUT_DEBOUNCE_MS, POLLING_OPTIONS } from "../../api/queries";
import { useIsOrganisationAdmin, useOrganisationPath } from "../../shell/context";
import { Button, Card, EmptyState, Input, Page, Pager, QueryBoundary, Select, usePaging } from "../../ui";
import { AddSiteButton } from "../sites/AddSiteButton";
import { BuildingOptions, useBuildings } from "../sites/fields";
import { ImportSitesCsvButton } from "./ImportSitesCsvButton";
import "./portfolio.css";
import { SelectionBar, type Selection } from "./SelectionBar";
import { SiteTable } from "./SiteTable";
import { SITE_STATES, type SiteState } from "./states";

const PORTFOLIO_PATH = "/api/v1/organisations/{organisation}/portfolio/";
const MAX_PAGE_SIZE = 100;

const isSiteState = (text: string | null): text is SiteState => Object.hasOwn(SITE_STATES, text ?? "");

export default function PortfolioPage() {
  const { path } = useOrganisationPath().params;
  const isAdmin = useIsOrganisationAdmin();
  const buildings = useBuildings().data?.results ?? [];
  const paging = usePaging();
  const [selection, setSelection] = useState<Selection>(new Map());
  // The filters are stored in the URL, so that back navigation restores them.
  const [searchParams, setSearchParams] = useSearchParams();
  const [search, setSearch] = useState(searchParams.get("search") ?? "");
  const [state, building] = [searchParams.get("state"), searchParams.get("building") || undefined];
  const [debouncedSearch] = useDebounce(search, INPUT_DEBOUNCE_MS);
  const filters = { search: debouncedSearch, building, state: isSiteState(state) ? [state] : undefined };
  const updateFilters = (changes: Record<string, string>) => {
    const nextParams = { ...Object.fromEntries(searchParams), search, ...changes };
    setSearch(nextParams.search);
    setSearchParams(
      Object.entries(nextParams).filter(([, value]) => value),
      { replace: true },
    );
    paging.setOffset(0);
  };
  const query = api.useQuery(
    "get",
    PORTFOLIO_PATH,
    { params: { path, query: { ...filters, ...paging.query } } },
    POLLING_OPTIONS,
  );

  const selectAll = async () => {
    const allSites: Selection = new Map();
    for (let offset = 0; offset < (query.data?.count ?? 0); offset += MAX_PAGE_SIZE) {
      const params = { path, query: { ...filters, offset, limit: MAX_PAGE_SIZE } };
      for (const site of (await unwrapResponse(client.GET(PORTFOLIO_PATH, { params }))).results)
        allSites.set(site.id, site);
    }
    setSelection(allSites);
  };

  const isFiltered = Boolean(search || debouncedSearch || building || filters.state);
  const hasNoSites = query.data?.count === 0 && !isFiltered && !query.isPlaceholderData;
  return (
    <Page
      title="Sites"
      description={hasNoSites ? undefined : "Those that need attention come first."}
      actions={
        <>
          {isAdmin && <ImportSitesCsvButton />}
          <AddSiteButton />
        </>
      }
    >
      <QueryBoundary query={query}>
        {(page) =>
          hasNoSites ? (
            <Card>
              <EmptyState icon={Building2} title="No sites yet">
                {isAdmin
                  ? "A site is a floor, a wing or a whole house. Add your first one, and a checklist takes you from its floorplan to a live map."
                  : "Ask an admin of this organisation to add a site, or to give you access to one."}
              </EmptyState>
            </Card>
          ) : (
            <Card>
              <div className="portfolio-filters" role="search">
                <Input
                  label="Search"
                  hideLabel
                  type="search"
                  placeholder="Search sites and buildings"
                  maxLength={200}
                  value={search}
                  onChange={(event) => updateFilters({ search: event.target.value })}
                />
                {buildings.length > 1 && (
                  <Select
                    label="Building"
                    hideLabel
                    value={building ?? ""}
                    onChange={(event) => updateFilters({ building: event.target.value })}
                  >
                    <option value="">All buildings</option>
                    <BuildingOptions />
                  </Select>
                )}
              </div>
              <StateFilter
                counts={page.states}
                selectedState={state}
                onChange={(selectedState) => updateFilters({ state: selectedState })}
              />
              {page.results.length ? (
                <SiteTable sites={page.results} selection={selection} onSelect={setSelection} />
              ) : (
                <EmptyState
                  icon={SearchX}
                  title="No site matches"
                  action={
                    <Button onClick={() => updateFilters({ search: "", building: "", state: "" })}>
                      Show all sites
                    </Button>
                  }
                />
              )}
              <Pager paging={paging} count={page.count} />
            </Card>
          )
        }
      </QueryBoundary>
      <SelectionBar
        selection={selection}
        matchCount={query.data?.count ?? 0}
        onSelectAll={selectAll}
        onClear={() => setSelection(new Map())}
      />
    </Page>
  );
}

interface StateFilterProps {
  counts: Record<string, number>;
  selectedState: string | null;
  onChange: (state: string) => void;
}

function StateFilter({ counts, selectedState, onChange }: StateFilterProps) {
  return (
    <div className="row" role="group" aria-label="State">
      <Button size="small" aria-pressed={!isSiteState(selectedState)} onClick={() => onChange("")}>
        All
      </Button>
      {Object.entries(SITE_STATES).map(
        ([state, { label, tone }]) =>
          (state in counts || state === selectedState) && (
            <Button
              key={state}
              size="small"
              aria-pressed={state === selectedState}
              onClick={() => onChange(state === selectedState ? "" : state)}
            >
              <span className={`state-dot ${tone}`} />
              {label} <span className="state-count">{(counts[state] ?? 0).toLocaleString()}</span>
            </Button>
          ),
      )}
    </div>
  );
}
