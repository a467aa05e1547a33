import { ScrollText } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import { useDebounce } from "use-debounce";
import { api, type Schemas } from "../../api/client";
import { INPUT_DEBOUNCE_MS, KEEP_PREVIOUS_OPTIONS } from "../../api/queries";
import { useOrganisation } from "../../shell/context";
import { Card, EmptyState, formatDateTime, Input, Page, QueryList, Select, usePaging } from "../../ui";
import { describeAction, describeDetails } from "./auditText";

type AuditEntry = Schemas["AuditEntry"];

const ACTION_FILTER_LABELS = {
  "": "Everything",
  "site.playback": "Playback",
  "site.export": "Site exports",
  "site.": "Sites",
  "zone.": "Rooms",
  "trainedmodel.": "Models",
  "agent.": "Agents",
  "membership.": "Members",
  "invitation.": "Invitations",
  "token.": "Tokens",
};

export default function AuditPage() {
  const paging = usePaging();
  const [filters, setFilters] = useState({ action: "", actor: "", day: "" });
  const updateFilters = (changes: Partial<typeof filters>) => {
    setFilters({ ...filters, ...changes });
    paging.setOffset(0);
  };
  const [{ action, actor, day }] = useDebounce(filters, INPUT_DEBOUNCE_MS);
  const until = day ? new Date(`${day}T24:00`).toJSON() : undefined;
  const params = { path: { organisation: useOrganisation().id }, query: { ...paging.query, action, actor, until } };
  const query = api.useQuery("get", "/api/v1/organisations/{organisation}/audit/", { params }, KEEP_PREVIOUS_OPTIONS);
  return (
    <Page title="Audit log" description="Who changed, exported or played back what, newest first.">
      <Card>
        <div className="grid narrow">
          <Select label="About" onChange={({ target }) => updateFilters({ action: target.value })}>
            {Object.entries(ACTION_FILTER_LABELS).map(([value, label]) => (
              <option key={value} value={value}>
                {label}
              </option>
            ))}
          </Select>
          <Input
            label="By"
            type="search"
            placeholder="Email address"
            onChange={({ target }) => updateFilters({ actor: target.value.trim() })}
          />
          <Input
            label="Up to"
            type="date"
            max="9999-12-30"
            onChange={({ target }) => updateFilters({ day: target.value })}
          />
        </div>
        <QueryList
          label="Audit log"
          query={query}
          paging={paging}
          empty={
            <EmptyState icon={ScrollText} title="No entries">
              Widen the filters, or come back after the next change.
            </EmptyState>
          }
        >
          {(entry) => <AuditRow entry={entry} />}
        </QueryList>
      </Card>
    </Page>
  );
}

function AuditRow({ entry }: { entry: AuditEntry }) {
  const actorLabel =
    [entry.actor, entry.token && `token ${entry.token}`].filter(Boolean).join(" with ") || "the server";
  return (
    <li>
      <div className="list-text">
        <p className="sentence" title={entry.action}>
          {describeAction(entry.action)} <strong>{entry.target}</strong>{" "}
          <span className="muted">{describeDetails(entry)}</span>
        </p>
        <p className="muted small">
          {formatDateTime(entry.time)}, by {actorLabel}
        </p>
      </div>
      {entry.site && <Link to={`/sites/${entry.site}`}>Open site</Link>}
    </li>
  );
}
