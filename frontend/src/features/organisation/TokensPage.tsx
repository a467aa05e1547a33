import { BookOpen, KeyRound, Plus } from "lucide-react";
import { useState } from "react";
import { api, client, unwrapResponse, type Schemas } from "../../api/client";
import { KEEP_PREVIOUS_OPTIONS } from "../../api/queries";
import { useOrganisation, useOrganisationPath, type Permission } from "../../shell/context";
import {
  Badge,
  ButtonLink,
  Card,
  Checkbox,
  EmptyState,
  formatDate,
  formatRelativeTime,
  FormButton,
  Input,
  Page,
  QueryList,
  SecretDialog,
  Select,
  usePaging,
  type FormValues,
} from "../../ui";
import { DAY_MS } from "../../ui/time";
import { describeChosenSites, parseSitesField, SitesField } from "./SitesField";

const PERMISSION_LABELS: Record<Permission, string> = {
  view_plan: "Read plans and link health",
  view_use: "Read room use and reports",
  view_positions: "Read positions",
  label: "Label rooms",
  manage: "Manage plans, models and alerts",
  administer: "Administer sites, members and privacy",
  own: "Export and delete everything",
  upload: "Upload signal",
};

export default function TokensPage() {
  const { params } = useOrganisationPath();
  const paging = usePaging();
  const query = api.useQuery(
    "get",
    "/api/v1/organisations/{organisation}/tokens/",
    {
      params: { ...params, query: paging.query },
    },
    KEEP_PREVIOUS_OPTIONS,
  );
  return (
    <Page
      title="API tokens"
      description="Scripts, phones and agents use a token instead of a password."
      actions={
        <>
          <ButtonLink reloadDocument to="/api/v1/docs/" icon={BookOpen}>
            API reference
          </ButtonLink>
          <CreateTokenButton />
        </>
      }
    >
      <Card>
        <QueryList
          label="Tokens"
          query={query}
          paging={paging}
          empty={
            <EmptyState icon={KeyRound} title="No tokens yet">
              Create one to read room use from your own scripts and systems.
            </EmptyState>
          }
        >
          {(token) => <TokenRow token={token} />}
        </QueryList>
      </Card>
    </Page>
  );
}

function TokenRow({ token }: { token: Schemas["Token"] }) {
  const params = { path: { organisation: useOrganisation().id, id: token.id } };
  const isExpired = token.expires_at != null && new Date(token.expires_at) < new Date();
  return (
    <li>
      <div className="list-text">
        <div className="row">
          <strong>{token.name}</strong>
          <code className="muted">{token.prefix}…</code>
          <Badge>{token.kind}</Badge>
        </div>
        <p className="muted small">
          {[
            describeChosenSites(token.chosen_sites),
            ...token.permissions.map((permission) => PERMISSION_LABELS[permission]),
          ].join(" · ")}
        </p>
        <p className="muted small">
          {token.email && `${token.email} · `}
          {token.last_used_at ? `Last used ${formatRelativeTime(token.last_used_at)}` : "Never used"} ·{" "}
          {token.expires_at ? `Valid until ${formatDate(token.expires_at)}` : "Never expires"}
        </p>
      </div>
      {token.revoked_at || isExpired ? (
        <Badge tone="bad">{token.revoked_at ? "Revoked" : "Expired"}</Badge>
      ) : (
        <FormButton
          danger
          label="Revoke"
          button={{ size: "small" }}
          title={`Revoke ${token.name}?`}
          submitLabel="Revoke token"
          onSubmit={() => client.DELETE("/api/v1/organisations/{organisation}/tokens/{id}/", { params })}
        >
          <p>Whatever uses this token stops working at once.</p>
        </FormButton>
      )}
    </li>
  );
}

function CreateTokenButton() {
  const path = useOrganisationPath();
  const { permissions } = useOrganisation();
  const [secret, setSecret] = useState("");
  const handleCreate = async (values: FormValues) => {
    const body = {
      name: values.getText("name"),
      permissions: values.getAll("permission") as Permission[],
      sites: parseSitesField(values),
      expires_at: values.getNumber("days")
        ? new Date(Date.now() + values.getNumber("days") * DAY_MS).toISOString()
        : null,
    };
    setSecret(
      (await unwrapResponse(client.POST("/api/v1/organisations/{organisation}/tokens/", { ...path, body }))).secret,
    );
  };
  return (
    <>
      <FormButton
        label="New token"
        button={{ variant: "primary", icon: Plus }}
        title="New token"
        submitLabel="Create token"
        onSubmit={handleCreate}
      >
        <Input label="Name" name="name" hint="What will use it, such as “Heating schedule”." required />
        <fieldset>
          <legend>It may</legend>
          {Object.entries(PERMISSION_LABELS).map(
            ([value, label]) =>
              permissions.includes(value as Permission) && (
                <Checkbox
                  key={value}
                  label={label}
                  name="permission"
                  value={value}
                  defaultChecked={value === "view_plan" || value === "view_use"}
                />
              ),
          )}
        </fieldset>
        <SitesField />
        <Select label="Expires" name="days" defaultValue={90}>
          <option value={30}>In 30 days</option>
          <option value={90}>In 90 days</option>
          <option value={365}>In a year</option>
          <option value="">Never</option>
        </Select>
      </FormButton>
      {secret && (
        <SecretDialog title="Copy your token now" label="Token" secret={secret} onClose={() => setSecret("")}>
          It is not shown again. Send it in the header <code>Authorization: Bearer …</code>
        </SecretDialog>
      )}
    </>
  );
}
