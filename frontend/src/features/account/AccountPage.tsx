import { Plus } from "lucide-react";
import { Link } from "react-router";
import { client } from "../../api/client";
import { useMe, useOrganisation } from "../../shell/context";
import { replaceLocation } from "../../shell/navigation";
import {
  Badge,
  ButtonLink,
  Card,
  Form,
  FormButton,
  Input,
  Page,
  ROW_ACTION_PROPS,
  SegmentedControl,
  showToast,
} from "../../ui";
import { setTheme, useTheme } from "../../ui/theme";
import { ROLES } from "../organisation/roles";
import { requestAllauth } from "./allauth";
import { NewPasswordInput, PasswordInput } from "./fields";
import { TwoFactorCard } from "./TwoFactorCard";

const THEMES = [
  { value: "system", label: "Automatic" },
  { value: "light", label: "Light" },
  { value: "dark", label: "Dark" },
] as const;

export default function AccountPage() {
  const { user } = useMe();
  const theme = useTheme();
  if (!user) return null;
  return (
    <Page title="Your account" description={user.email}>
      <Card title="Profile">
        <Form
          submitLabel="Save name"
          onSubmit={(values) =>
            client.PATCH("/api/v1/me/", { body: values.getChanges(({ getText }) => ({ name: getText("name") })) })
          }
          onSuccess={() => showToast("Saved")}
        >
          <Input label="Name" name="name" defaultValue={user.name} autoComplete="name" />
        </Form>
      </Card>
      <Card
        title="Appearance"
        description="Automatic follows this device."
        actions={<SegmentedControl label="Theme" value={theme} options={THEMES} onChange={setTheme} />}
      />
      <Card
        title="Password"
        description="Changing it signs you out everywhere else."
        actions={
          <FormButton
            label="Change password"
            title="Change password"
            submitLabel="Save password"
            onSubmit={async (values) => {
              await requestAllauth("POST", "/account/password/change", Object.fromEntries(values.data));
              showToast("Password changed");
            }}
          >
            {user.has_password && <PasswordInput label="Current password" name="current_password" />}
            <NewPasswordInput name="new_password" />
          </FormButton>
        }
      />
      {user.has_password && <TwoFactorCard />}
      <OrganisationsCard />
      {user.is_staff && (
        <Card
          title="Server administration"
          description="Accounts and organisations across this whole server."
          actions={
            <ButtonLink reloadDocument to="/admin/">
              Open
            </ButtonLink>
          }
        />
      )}
    </Page>
  );
}

function OrganisationsCard() {
  const { organisations, can_create_organisation } = useMe();
  const currentOrganisation = useOrganisation();
  const leaveOrganisation = async (organisation: string) => {
    await client.POST("/api/v1/organisations/{organisation}/leave/", { params: { path: { organisation } } });
    if (organisation === currentOrganisation.id) await replaceLocation("/");
  };
  return (
    <Card
      title="Your organisations"
      actions={
        can_create_organisation && (
          <ButtonLink icon={Plus} to="/new-organisation">
            New organisation
          </ButtonLink>
        )
      }
    >
      <ul className="list">
        {organisations.map(({ id, name, role }) => (
          <li key={id}>
            <span className="grow">
              <Link to={`/organisations/${id}`}>{name}</Link>
            </span>
            <Badge>{ROLES[role].name}</Badge>
            <FormButton
              danger
              label="Leave"
              button={ROW_ACTION_PROPS}
              title={`Leave ${name}?`}
              submitLabel="Leave organisation"
              onSubmit={() => leaveOrganisation(id)}
            >
              <p>You will need a new invitation to come back.</p>
            </FormButton>
          </li>
        ))}
      </ul>
    </Card>
  );
}
