import { UserPlus } from "lucide-react";
import { useState } from "react";
import { api, client, unwrapResponse, type Schemas } from "../../api/client";
import { KEEP_PREVIOUS_OPTIONS } from "../../api/queries";
import { useMe, useOrganisation, useOrganisationPath, usePermissions } from "../../shell/context";
import {
  Badge,
  Button,
  Card,
  formatDate,
  FormButton,
  Input,
  Page,
  QueryList,
  ROW_ACTION_PROPS,
  SecretDialog,
  showToast,
  usePaging,
  type FormValues,
} from "../../ui";
import { GrantFields, parseGrantFields, ROLES, type Grant } from "./roles";
import { describeChosenSites } from "./SitesField";

function GrantSummary({ grant }: { grant: Grant }) {
  return (
    <>
      <span className="muted small">
        {describeChosenSites(grant.chosen_sites)}
        {grant.sees_positions && ", with positions"}
      </span>
      <Badge tone={grant.role === "owner" || grant.role === "admin" ? "info" : "neutral"}>
        {ROLES[grant.role].name}
      </Badge>
    </>
  );
}

export default function MembersPage() {
  const { params } = useOrganisationPath();
  const paging = usePaging();
  const membersQuery = api.useQuery(
    "get",
    "/api/v1/organisations/{organisation}/members/",
    {
      params: { ...params, query: paging.query },
    },
    KEEP_PREVIOUS_OPTIONS,
  );
  return (
    <Page
      title="Members"
      description="Who can sign in to this organisation, and what they can do."
      actions={<InviteButton />}
    >
      <Card>
        <QueryList label="Members" query={membersQuery} paging={paging}>
          {(member) => <MemberRow member={member} />}
        </QueryList>
      </Card>
      <InvitationsCard />
    </Page>
  );
}

function MemberRow({ member }: { member: Schemas["Member"] }) {
  const hasPermission = usePermissions();
  const isCurrentUser = useMe().user?.email === member.email;
  const params = { path: { organisation: useOrganisation().id, id: member.id } };
  const route = "/api/v1/organisations/{organisation}/members/{id}/";
  const name = member.name || member.email;
  return (
    <li>
      <div className="list-text">
        <strong>{name}</strong> {isCurrentUser && <span className="muted">(you)</span>}
        {member.name && <p className="muted small">{member.email}</p>}
      </div>
      <GrantSummary grant={member} />
      {(member.role !== "owner" || hasPermission("own")) && (
        <div className="row">
          <FormButton
            label="Change"
            button={ROW_ACTION_PROPS}
            title={`Access for ${name}`}
            submitLabel="Save"
            onSubmit={(values) => client.PATCH(route, { params, body: values.getChanges(parseGrantFields) })}
          >
            <GrantFields current={member} />
          </FormButton>
          <FormButton
            danger
            label="Remove"
            button={{ ...ROW_ACTION_PROPS, disabled: isCurrentUser }}
            title={`Remove ${name}?`}
            submitLabel="Remove member"
            onSubmit={() => client.DELETE(route, { params })}
          >
            <p>They lose access at once, on open pages and through their tokens too.</p>
          </FormButton>
        </div>
      )}
    </li>
  );
}

function InviteButton() {
  const path = useOrganisationPath();
  const [createdInvitation, setCreatedInvitation] = useState<{ email: string; link: string | null }>();
  const handleInvite = async (values: FormValues) => {
    const body = { email: values.getText("email"), ...parseGrantFields(values) };
    const invitation = await unwrapResponse(
      client.POST("/api/v1/organisations/{organisation}/invitations/", { ...path, body }),
    );
    setCreatedInvitation(invitation);
    if (invitation.emailed) showToast(`Invitation emailed to ${invitation.email}`);
  };
  return (
    <>
      <FormButton
        label="Invite"
        button={{ variant: "primary", icon: UserPlus }}
        title="Invite someone"
        submitLabel="Create invitation"
        onSubmit={handleInvite}
      >
        <Input label="Email" name="email" type="email" required />
        <GrantFields />
      </FormButton>
      {createdInvitation?.link && (
        <SecretDialog
          title="Pass on this link"
          label="Invitation link"
          secret={createdInvitation.link}
          onClose={() => setCreatedInvitation(undefined)}
        >
          This server sends no email, so give {createdInvitation.email} this link yourself. It works once, and is not
          shown again.
        </SecretDialog>
      )}
    </>
  );
}

function InvitationsCard() {
  const { params } = useOrganisationPath();
  const paging = usePaging();
  const query = api.useQuery(
    "get",
    "/api/v1/organisations/{organisation}/invitations/",
    {
      params: { ...params, query: paging.query },
    },
    KEEP_PREVIOUS_OPTIONS,
  );
  const withdrawMutation = api.useMutation("delete", "/api/v1/organisations/{organisation}/invitations/{id}/");
  if (!query.data?.count) return null;
  return (
    <Card title="Invited">
      <QueryList label="Invited" query={query} paging={paging}>
        {(invitation) => (
          <li>
            <div className="list-text">
              <strong>{invitation.email}</strong>
              <p className="muted small">Valid until {formatDate(invitation.expires_at)}</p>
            </div>
            <GrantSummary grant={invitation} />
            <Button
              {...ROW_ACTION_PROPS}
              onClick={() => withdrawMutation.mutate({ params: { path: { ...params.path, id: invitation.id } } })}
            >
              Withdraw
            </Button>
          </li>
        )}
      </QueryList>
    </Card>
  );
}
