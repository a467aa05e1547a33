import { Download } from "lucide-react";
import { client, type Schemas } from "../../api/client";
import { usePermissions, useSite, useSitePath } from "../../shell/context";
import { replaceLocation } from "../../shell/navigation";
import { ButtonLink, Card, Form, Input, Page, Select, showToast, Textarea, type FormValues } from "../../ui";
import { ConfirmByName } from "../../ui/ConfirmByName";
import { isDate } from "../../ui/time";
import { WeekdaysField } from "../reports/WeekdaysField";
import { BuildingOptions, TimeZoneSelect, useBuildings } from "./fields";
import { PrivacyCards } from "./PrivacyCards";

const TIME_STEP_S = 900;

function parseHolidaysField(values: FormValues) {
  const days = values.getTokens("days_off");
  const invalidDate = days.find((day): boolean => !isDate(day));
  if (invalidDate) throw new Error(`“${invalidDate}” is not a date as year-month-day, such as 2030-12-25.`);
  return days;
}

const parseHoursForm = (values: FormValues) => ({
  working_days: values.getAll("day").map(Number),
  working_start: values.getText("working_start"),
  working_end: values.getText("working_end"),
  holidays: parseHolidaysField(values),
});

export default function SiteSettingsPage() {
  const site = useSite();
  const hasPermission = usePermissions();
  const path = useSitePath();
  const buildings = useBuildings().data?.results;
  const updateSite = (body: Schemas["PatchedSiteRequest"]) => client.PATCH("/api/v1/sites/{site}/", { ...path, body });
  const handleSaved = () => showToast("Saved");

  return (
    <Page title="Site settings">
      <div className="grid">
        <Card title="Details">
          <Form
            submitLabel="Save details"
            onSubmit={(values) => updateSite(values.getChanges(({ data }) => Object.fromEntries(data)))}
            onSuccess={handleSaved}
          >
            <Input label="Name" name="name" defaultValue={site.name} required />
            {hasPermission("administer") && buildings?.some(({ id }) => id === site.building) && (
              <Select label="Building" name="building" defaultValue={site.building}>
                <BuildingOptions />
              </Select>
            )}
            <TimeZoneSelect current={site.timezone} />
            <Textarea label="Notes" name="notes" defaultValue={site.notes} rows={2} />
          </Form>
        </Card>
        <Card title="Working hours" description="Reports measure room use within these hours.">
          <Form
            submitLabel="Save hours"
            onSuccess={handleSaved}
            onSubmit={(values) => updateSite(values.getChanges(parseHoursForm))}
          >
            <WeekdaysField days={site.working_days ?? []} />
            <div className="grid narrow">
              <Input
                label="From"
                name="working_start"
                type="time"
                step={TIME_STEP_S}
                defaultValue={site.working_start?.slice(0, 5)}
                required
              />
              <Input
                label="Until"
                name="working_end"
                type="time"
                step={TIME_STEP_S}
                defaultValue={site.working_end?.slice(0, 5)}
                required
              />
            </div>
            <Textarea
              label="Holidays"
              name="days_off"
              defaultValue={site.holidays?.join("\n")}
              rows={3}
              hint="Left out of reports. One date a line, as year-month-day: 2030-12-25."
            />
          </Form>
        </Card>
      </div>
      {hasPermission("administer") && <PrivacyCards />}
      {hasPermission("own") && (
        <Card
          title="Export"
          description="One zip: the site folder, which can be imported again, with the models and the history as CSV."
          actions={
            <ButtonLink download icon={Download} to={`/api/v1/sites/${site.id}/export/`}>
              Export site
            </ButtonLink>
          }
        />
      )}
      {hasPermission("administer") && (
        <Card
          title="Delete this site"
          description="Its plans, recordings, models and history are removed for good."
          actions={
            <ConfirmByName
              label="Delete site"
              name={site.name}
              onSubmit={async () => {
                await client.DELETE("/api/v1/sites/{site}/", path);
                await replaceLocation(`/organisations/${site.organisation}`);
              }}
            >
              The site's plans, recordings, models and history are removed, and its agents are shut out.
            </ConfirmByName>
          }
        />
      )}
    </Page>
  );
}
