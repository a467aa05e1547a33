import { useState } from "react";
import { client, type Schemas } from "../../api/client";
import { useMe, useSite } from "../../shell/context";
import { FormDialog, Input, Select, type FormValues } from "../../ui";
import { EmailsField, parseEmailsField } from "../reports/EmailsField";
import { WeekdaysField } from "../reports/WeekdaysField";
import { ALERT_KINDS, type AlertKind } from "./kinds";

type Rule = Schemas["Rule"];

interface RuleDialogProps {
  /** The rule to edit. Omit it to create one. */
  rule?: Rule;
  zones: { id: string; name: string }[];
  onClose: () => void;
}

export function RuleDialog({ rule, zones, onClose }: RuleDialogProps) {
  const site = useSite().id;
  const { user } = useMe();
  const [kind, setKind] = useState<AlertKind>(rule?.kind ?? "outside_hours");
  const { label, explanation, minutes, hours } = ALERT_KINDS[kind];

  const parseRuleForm = (values: FormValues) => ({
    kind,
    zone: values.getText("zone") || null,
    minutes: values.getNumber("minutes"),
    emails: parseEmailsField(values),
    ...(values.getText("custom_hours")
      ? { weekdays: values.getAll("day").map(Number), start: values.getText("start"), end: values.getText("end") }
      : { weekdays: null }),
  });

  const handleSubmit = async (values: FormValues) => {
    if (!rule)
      return client.POST("/api/v1/sites/{site}/alert-rules/", {
        params: { path: { site } },
        body: parseRuleForm(values),
      });
    // Saving a rule whose room was deleted confirms the room shown, even if it was not edited.
    const confirmation = rule.deleted_zone_name && { enabled: true, zone: parseRuleForm(values).zone };
    const body = { ...values.getChanges(parseRuleForm), ...confirmation };
    return client.PATCH("/api/v1/sites/{site}/alert-rules/{id}/", { params: { path: { site, id: rule.id } }, body });
  };

  return (
    <FormDialog title={rule ? label : "New rule"} submitLabel="Save rule" onSubmit={handleSubmit} onClose={onClose}>
      {rule ? (
        <p className="muted">{explanation}</p>
      ) : (
        <Select
          label="Alert when"
          value={kind}
          hint={explanation}
          onChange={(event) => setKind(event.target.value as AlertKind)}
        >
          {Object.entries(ALERT_KINDS).map(([value, config]) => (
            <option key={value} value={value}>
              {config.label}
            </option>
          ))}
        </Select>
      )}
      {minutes && (
        <div className="grid narrow">
          {hours && (
            <Select
              label="Where"
              name="zone"
              defaultValue={rule?.zone ?? ""}
              hint={
                rule?.deleted_zone_name
                  ? `${rule.deleted_zone_name} was deleted. Saving turns the rule on again.`
                  : undefined
              }
            >
              <option value="">The whole site</option>
              {zones.map(({ id, name }) => (
                <option key={id} value={id}>
                  {name}
                </option>
              ))}
            </Select>
          )}
          <Input
            key={kind}
            label={minutes.label}
            name="minutes"
            type="number"
            min={minutes.min}
            defaultValue={rule?.minutes ?? minutes.defaultValue}
            required
          />
        </div>
      )}
      {hours && <HoursFields {...hours} rule={rule} />}
      <EmailsField
        label="Email to"
        emails={rule ? rule.emails : user ? [user.email] : []}
        hint="Webhooks get every alert anyway."
      />
    </FormDialog>
  );
}

function HoursFields({ label, defaultLabel, rule }: { label: string; defaultLabel: string; rule?: Rule }) {
  const site = useSite();
  const [hasCustomHours, setHasCustomHours] = useState(Boolean(rule?.weekdays));
  const { weekdays, start, end } = rule?.weekdays
    ? rule
    : { weekdays: site.working_days, start: site.working_start, end: site.working_end };
  return (
    <>
      <Select
        label={label}
        name="custom_hours"
        value={hasCustomHours ? "custom" : ""}
        onChange={(event) => setHasCustomHours(Boolean(event.target.value))}
      >
        <option value="">{defaultLabel}</option>
        <option value="custom">At these times…</option>
      </Select>
      {hasCustomHours && (
        <>
          <WeekdaysField days={weekdays} />
          <div className="grid narrow">
            <Input
              label="From"
              name="start"
              type="time"
              defaultValue={start?.slice(0, 5)}
              hint={site.timezone}
              required
            />
            <Input
              label="Until"
              name="end"
              type="time"
              defaultValue={end?.slice(0, 5)}
              hint="It may run past midnight."
              required
            />
          </div>
        </>
      )}
    </>
  );
}
