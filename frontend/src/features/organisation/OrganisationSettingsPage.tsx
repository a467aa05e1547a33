import { Download } from "lucide-react";
import { client } from "../../api/client";
import { useOrganisation, useOrganisationPath, usePermissions } from "../../shell/context";
import { replaceLocation } from "../../shell/navigation";
import { ButtonLink, Card, Form, Input, Page, showToast } from "../../ui";
import { ConfirmByName } from "../../ui/ConfirmByName";

const ORGANISATION_PATH = "/api/v1/organisations/{organisation}/";

export default function OrganisationSettingsPage() {
  const { id, name } = useOrganisation();
  const path = useOrganisationPath();
  const hasPermission = usePermissions();
  const handleDelete = async () => {
    await client.DELETE(ORGANISATION_PATH, path);
    await replaceLocation("/");
  };
  return (
    <Page title="Organisation settings" description="Retention and privacy are set for each site, in its own settings.">
      <Card title="Details">
        <Form
          submitLabel="Save"
          onSubmit={(values) =>
            client.PATCH(ORGANISATION_PATH, {
              ...path,
              body: values.getChanges(({ getText }) => ({ name: getText("name") })),
            })
          }
          onSuccess={() => showToast("Saved")}
        >
          <Input label="Name" name="name" defaultValue={name} required />
        </Form>
      </Card>
      {hasPermission("own") && (
        <>
          <Card
            title="Export everything"
            description="One zip with every site: its folder, which can be imported again, its models and its history."
            actions={
              <ButtonLink download icon={Download} to={`/api/v1/organisations/${id}/export/`}>
                Export everything
              </ButtonLink>
            }
          />
          <Card
            title="Delete this organisation"
            description="All its sites, files, members and tokens are removed for good."
            actions={
              <ConfirmByName label="Delete organisation" name={name} onSubmit={handleDelete}>
                Every building, site, recording, model and report is removed, for all members.
              </ConfirmByName>
            }
          />
        </>
      )}
    </Page>
  );
}
