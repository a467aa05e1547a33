import { Bell } from "lucide-react";
import { Link } from "react-router";
import type { Schemas } from "../../api/client";
import { useOrganisation, usePermissions } from "../../shell/context";
import { Badge, formatCount, Table } from "../../ui";
import { formatFraction, FractionBar } from "../reports/metrics";
import type { Selection } from "./SelectionBar";
import { SITE_STATES } from "./states";

type Site = Schemas["PortfolioSite"];

interface SiteTableProps {
  sites: Site[];
  selection: Selection;
  onSelect: (selection: Selection) => void;
}

export function SiteTable({ sites, selection, onSelect }: SiteTableProps) {
  const organisation = useOrganisation().id;
  const canViewUse = usePermissions()("view_use");
  const renderCheckbox = (label: string, targetSites: Site[]) => (
    <input
      type="checkbox"
      aria-label={label}
      checked={targetSites.every(({ id }) => selection.has(id))}
      onChange={({ target: { checked } }) => {
        const nextSelection = new Map(selection);
        for (const site of targetSites) {
          if (checked) nextSelection.set(site.id, site);
          else nextSelection.delete(site.id);
        }
        onSelect(nextSelection);
      }}
    />
  );
  return (
    <Table label="Sites">
      <thead>
        <tr>
          {canViewUse && <td className="select-cell">{renderCheckbox("Select this page", sites)}</td>}
          <th>Site</th>
          <th>State</th>
          {canViewUse && (
            <>
              <th className="wide-only">Utilisation, past week</th>
              <th className="number wide-only">Uptime</th>
            </>
          )}
        </tr>
      </thead>
      <tbody>
        {sites.map((site) => (
          <tr key={site.id}>
            {canViewUse && (
              <td className="select-cell">{renderCheckbox(`Select ${site.name}, ${site.building_name}`, [site])}</td>
            )}
            <th scope="row" className="name-cell">
              <div className="row">
                <Link to={`/sites/${site.id}`}>{site.name}</Link>
                {site.simulated && <Badge>Simulated</Badge>}
              </div>
              <p className="muted small">
                {canViewUse ? (
                  <Link to={`/organisations/${organisation}/buildings/${site.building}/report`}>
                    {site.building_name}
                  </Link>
                ) : (
                  site.building_name
                )}
              </p>
            </th>
            <td>
              <SiteStateCell site={site} />
            </td>
            {site.use && (
              <>
                <td className="bar-cell wide-only">
                  <FractionBar fraction={site.use.figures.utilisation} />
                </td>
                <td className="number wide-only">{formatFraction(site.use.uptime)}</td>
              </>
            )}
          </tr>
        ))}
      </tbody>
    </Table>
  );
}

function SiteStateCell({ site }: { site: Site }) {
  const hasPermission = usePermissions();
  const { label, tone, action } = SITE_STATES[site.state];
  return (
    <div className="row site-state small">
      <Badge tone={tone} dot>
        {label}
      </Badge>
      {action && hasPermission(action.permission) && <Link to={`/sites/${site.id}/${action.page}`}>{action.text}</Link>}
      {site.open_alerts ? (
        <Link className="open-alerts" to={`/sites/${site.id}/alerts`}>
          <Bell /> {formatCount(site.open_alerts, "alert")}
        </Link>
      ) : null}
    </div>
  );
}
