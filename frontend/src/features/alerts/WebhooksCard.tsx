import { Plus, Webhook as WebhookIcon } from "lucide-react";
import { useState } from "react";
import { api, client, unwrapResponse, type Schemas } from "../../api/client";
import { useOrganisation, useOrganisationPath } from "../../shell/context";
import {
  Button,
  Card,
  EmptyState,
  FormButton,
  Input,
  QueryList,
  ROW_ACTION_PROPS,
  SecretDialog,
  UNPAGED_QUERY,
  type FormValues,
} from "../../ui";
import { showTestResultToast } from "./deliveries";
import { parseSiteField, SiteSelect } from "./SiteSelect";
import { Switch } from "./Switch";

type Webhook = Schemas["Webhook"];

const WEBHOOKS_PATH = "/api/v1/organisations/{organisation}/webhooks/";

const parseWebhookForm = (values: FormValues) => ({
  name: values.getText("name"),
  url: values.getText("url"),
  ...parseSiteField(values.data),
});

export function WebhooksCard() {
  const path = useOrganisationPath();
  const query = api.useQuery("get", WEBHOOKS_PATH, { params: { ...path.params, query: UNPAGED_QUERY } });
  const [secret, setSecret] = useState("");
  const handleCreate = async (values: FormValues) =>
    setSecret((await unwrapResponse(client.POST(WEBHOOKS_PATH, { ...path, body: parseWebhookForm(values) }))).secret);
  return (
    <Card
      title="Webhooks"
      description="Each alert is posted as signed JSON, and tried again for about 18 hours if that fails."
      actions={
        <FormButton
          label="Add webhook"
          button={{ icon: Plus }}
          title="Add a webhook"
          submitLabel="Create webhook"
          onSubmit={handleCreate}
        >
          <WebhookFields />
        </FormButton>
      }
    >
      <QueryList
        label="Webhooks"
        query={query}
        empty={
          <EmptyState icon={WebhookIcon} title="No webhooks yet">
            Add one to pass alerts on to a ticket system or to a script of your own.
          </EmptyState>
        }
      >
        {(webhook) => <WebhookRow webhook={webhook} />}
      </QueryList>
      {secret && (
        <SecretDialog
          title="Copy the signing secret now"
          label="Signing secret"
          secret={secret}
          onClose={() => setSecret("")}
        >
          It is not shown again. With it, any Standard Webhooks library can check that a request came from Roomwave.
        </SecretDialog>
      )}
    </Card>
  );
}

function WebhookFields({ webhook }: { webhook?: Webhook }) {
  return (
    <>
      <Input
        label="Address"
        name="url"
        type="url"
        placeholder="https://example.com/roomwave"
        defaultValue={webhook?.url}
        required
      />
      <Input label="Name" name="name" hint="Optional. It appears in the delivery log." defaultValue={webhook?.name} />
      <SiteSelect label="Alerts of" current={webhook} />
    </>
  );
}

function WebhookRow({ webhook }: { webhook: Webhook }) {
  const params = { path: { organisation: useOrganisation().id, id: webhook.id } };
  const updateMutation = api.useMutation("patch", `${WEBHOOKS_PATH}{id}/`);
  const testMutation = api.useMutation("post", `${WEBHOOKS_PATH}{id}/test/`, {
    onSuccess: (delivery) => showTestResultToast([delivery]),
  });
  const name = webhook.name || URL.parse(webhook.url)?.host || "Webhook";
  return (
    <li>
      <Switch
        label={name}
        checked={webhook.enabled}
        onChange={(enabled) => updateMutation.mutate({ params, body: { enabled } })}
      />
      <div className="list-text">
        <strong>{name}</strong>
        <p className="muted small breakable">
          {webhook.site_name ?? "Every site"} · {webhook.url}
        </p>
      </div>
      <div className="row">
        <Button {...ROW_ACTION_PROPS} busy={testMutation.isPending} onClick={() => testMutation.mutate({ params })}>
          Send test
        </Button>
        <FormButton
          label="Edit"
          button={ROW_ACTION_PROPS}
          title="Edit webhook"
          submitLabel="Save"
          onSubmit={(values) =>
            client.PATCH(`${WEBHOOKS_PATH}{id}/`, { params, body: values.getChanges(parseWebhookForm) })
          }
        >
          <WebhookFields webhook={webhook} />
        </FormButton>
        <FormButton
          danger
          label="Delete"
          button={ROW_ACTION_PROPS}
          title={`Delete ${name}?`}
          submitLabel="Delete webhook"
          onSubmit={() => client.DELETE(`${WEBHOOKS_PATH}{id}/`, { params })}
        >
          <p>It gets no more alerts, and its part of the delivery log is removed.</p>
        </FormButton>
      </div>
    </li>
  );
}
