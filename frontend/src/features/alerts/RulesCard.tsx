import { BellPlus, Plus } from "lucide-react";
import { useState } from "react";
import { api, client, type Schemas } from "../../api/client";
import { usePlan } from "../../map/plan";
import { useSite, useSitePath } from "../../shell/context";
import {
  Badge,
  Button,
  Card,
  EmptyState,
  formatDuration,
  FormButton,
  QueryList,
  ROW_ACTION_PROPS,
  UNPAGED_QUERY,
} from "../../ui";
import { describeHours } from "../reports/dates";
import { showTestResultToast } from "./deliveries";
import { ALERT_KINDS } from "./kinds";
import { RuleDialog } from "./RuleDialog";
import { Switch } from "./Switch";

type Rule = Schemas["Rule"];

export function RulesCard() {
  const params = { ...useSitePath().params, query: UNPAGED_QUERY };
  const query = api.useQuery("get", "/api/v1/sites/{site}/alert-rules/", { params });
  const zones = usePlan(useSite().id).data?.zones;
  const live = api.useQuery("get", "/api/v1/sites/{site}/live/", useSitePath()).data;
  const sensedZoneIds = live && [...live.sensed_zones, ...live.doubtful_zones];
  const [editing, setEditing] = useState<{ rule?: Rule }>();
  return (
    <Card
      title="Rules"
      actions={
        <Button variant="primary" icon={Plus} onClick={() => setEditing({})}>
          New rule
        </Button>
      }
    >
      <QueryList
        label="Rules"
        query={query}
        empty={
          <EmptyState icon={BellPlus} title="No rules yet">
            Add one to hear when someone is in after hours, or when a radio falls silent.
          </EmptyState>
        }
      >
        {(rule) => (
          <RuleRow
            rule={rule}
            roomName={zones?.find(({ id }) => id === rule.zone)?.name}
            sensedZoneIds={sensedZoneIds}
            onEdit={() => setEditing({ rule })}
          />
        )}
      </QueryList>
      {editing && zones && <RuleDialog rule={editing.rule} zones={zones} onClose={() => setEditing(undefined)} />}
    </Card>
  );
}

interface RuleRowProps {
  rule: Rule;
  roomName?: string;
  /** IDs of the zones that the active model senses reliably. */
  sensedZoneIds?: string[];
  onEdit: () => void;
}

function RuleRow({ rule, roomName, sensedZoneIds, onEdit }: RuleRowProps) {
  const params = { path: { site: useSite().id, id: rule.id } };
  const updateMutation = api.useMutation("patch", "/api/v1/sites/{site}/alert-rules/{id}/");
  const testMutation = api.useMutation("post", "/api/v1/sites/{site}/alert-rules/{id}/test/", {
    onSuccess: showTestResultToast,
  });
  const { label, hours } = ALERT_KINDS[rule.kind];
  const customHours = rule.weekdays && describeHours(rule.weekdays, rule.start, rule.end);
  const isZoneUnsensed =
    hours &&
    !rule.deleted_zone_name &&
    sensedZoneIds &&
    !(rule.zone ? sensedZoneIds.includes(rule.zone) : sensedZoneIds.length);
  const details = [
    hours && (rule.zone ? roomName : rule.deleted_zone_name || "The whole site"),
    rule.minutes && `For ${formatDuration(rule.minutes * 60)}`,
    rule.kind === "outside_hours" ? `Outside ${customHours ?? "working hours"}` : customHours,
    rule.emails?.length ? `Email to ${rule.emails.join(", ")}` : "No email",
  ];
  return (
    <li>
      <Switch
        label={label}
        checked={rule.enabled}
        onChange={(enabled) => updateMutation.mutate({ params, body: { enabled } })}
      />
      <div className="list-text">
        <div className="row">
          <strong>{label}</strong>
          {rule.deleted_zone_name && <Badge tone="warn">Off: its room was deleted</Badge>}
          {isZoneUnsensed && <Badge tone="warn">Needs a model that senses it</Badge>}
        </div>
        <p className="muted small">{details.filter(Boolean).join(" · ")}</p>
      </div>
      <div className="row">
        {Boolean(rule.emails?.length) && (
          <Button {...ROW_ACTION_PROPS} busy={testMutation.isPending} onClick={() => testMutation.mutate({ params })}>
            Send test
          </Button>
        )}
        <Button {...ROW_ACTION_PROPS} onClick={onEdit}>
          Edit
        </Button>
        <FormButton
          danger
          label="Delete"
          button={ROW_ACTION_PROPS}
          title="Delete this rule?"
          submitLabel="Delete rule"
          onSubmit={() => client.DELETE("/api/v1/sites/{site}/alert-rules/{id}/", { params })}
        >
          <p>The alerts that it raised are kept.</p>
        </FormButton>
      </div>
    </li>
  );
}
