import { Moon } from "lucide-react";
import { client } from "../../api/client";
import { useSite, useSitePath } from "../../shell/context";
import { formatDateTime, FormButton, Input, showToast } from "../../ui";
import { getNextOccurrence } from "../../ui/time";

const DURATION_S = 300;

export function ScheduleEmptyButton() {
  const { timezone = "UTC" } = useSite();
  const path = useSitePath();
  return (
    <FormButton
      label="Record empty at night"
      button={{ icon: Moon }}
      title="Record the empty site"
      submitLabel="Schedule"
      onSubmit={async (values) => {
        const body = {
          kind: "empty" as const,
          start: getNextOccurrence(values.getText("time"), timezone),
          duration: DURATION_S,
        };
        await client.POST("/api/v1/sites/{site}/label-sessions/", { ...path, body });
        showToast(`Scheduled for ${formatDateTime(body.start, timezone)}`);
      }}
    >
      <p>Roomwave records for five minutes at the next such time, and keeps the recording only if nothing moved.</p>
      <Input
        label="Time"
        hint={`In the site's time zone, ${timezone}.`}
        name="time"
        type="time"
        defaultValue="03:00"
        required
      />
    </FormButton>
  );
}
