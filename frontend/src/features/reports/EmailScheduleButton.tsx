import { useQuery } from "@tanstack/react-query";
import { Mail } from "lucide-react";
import { formatCount, FormButton, Input, Notice, showToast, type FormValues } from "../../ui";
import { formatDay } from "./dates";
import { EmailsField, parseEmailsField } from "./EmailsField";
import { useReportSubject } from "./useReportSubject";

function useSubscription() {
  const { id, fetchSubscription } = useReportSubject();
  return useQuery({ queryKey: ["subscription", id], queryFn: fetchSubscription }).data;
}

export function EmailFailuresNotice() {
  const failures = useSubscription()?.failures;
  if (!failures?.length) return null;
  return (
    <div className="no-print">
      <Notice tone="warn" title="The monthly email has not reached everyone">
        {failures.map(({ recipient, month, error, retrying }) => (
          <div key={`${month} ${recipient}`}>
            {recipient} ({formatDay(month, { month: "long" })}, {retrying ? "tried again every hour" : "given up"}):{" "}
            {error}
          </div>
        ))}
      </Notice>
    </div>
  );
}

const parseScheduleForm = (values: FormValues) => ({
  recipients: parseEmailsField(values),
  day_of_month: values.getNumber("day_of_month"),
});

export function EmailScheduleButton() {
  const { fetchSubscription, saveSubscription } = useReportSubject();
  const currentSubscription = useSubscription();
  if (!currentSubscription) return null;
  const handleSubmit = async (values: FormValues) => {
    await saveSubscription({ ...(await fetchSubscription()), ...values.getChanges(parseScheduleForm) });
    showToast("Saved");
  };
  const recipientCount = currentSubscription.recipients.length;
  return (
    <FormButton
      label={recipientCount ? `Emailed to ${formatCount(recipientCount, "person", "people")}` : "Email monthly"}
      button={{ icon: Mail }}
      title="Email this report every month"
      submitLabel="Save"
      onSubmit={handleSubmit}
    >
      <EmailsField label="Send to" emails={currentSubscription.recipients} hint="Leave it empty to stop." />
      <Input
        label="Day of the month"
        name="day_of_month"
        type="number"
        min={1}
        max={28}
        defaultValue={currentSubscription.day_of_month}
        hint="The month that has ended is sent that morning, with its rooms as CSV."
        required
      />
    </FormButton>
  );
}
