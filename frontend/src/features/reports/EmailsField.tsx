import { api } from "../../api/client";
import { Notice, Textarea, type FormValues } from "../../ui";

/** Validates on the client, because the API reports an invalid address by list index, which matches no form field. */
export function parseEmailsField(values: FormValues) {
  const emails = values.getTokens("addresses");
  const invalidEmail = emails.find((email) => !/^[^@<>]+@[^@<>]+$/.test(email));
  if (invalidEmail) throw new Error(`“${invalidEmail}” is not an email address.`);
  return emails;
}

export function EmailsField({ label, emails = [], hint }: { label: string; emails?: string[]; hint: string }) {
  const server = api.useQuery("get", "/api/v1/server/").data;
  return (
    <>
      <Textarea
        label={label}
        name="addresses"
        rows={2}
        defaultValue={emails.join("\n")}
        hint={`One address a line. ${hint}`}
      />
      {server && !server.email_configured && (
        <Notice tone="warn">This server cannot send email yet. Ask whoever runs it to set up mail.</Notice>
      )}
    </>
  );
}
