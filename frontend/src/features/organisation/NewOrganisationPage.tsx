import { useRef } from "react";
import { useNavigate } from "react-router";
import { client, unwrapResponse } from "../../api/client";
import { useMe } from "../../shell/context";
import { Button, Form, Input, showErrorToast } from "../../ui";
import { signOut } from "../account/allauth";
import { AuthLayout } from "../../shell/AuthLayout";

export default function NewOrganisationPage() {
  const me = useMe();
  const navigate = useNavigate();
  const createdIdRef = useRef("");
  const signOutButton = <Button onClick={() => signOut().catch(showErrorToast)}>Sign out</Button>;
  if (!me.can_create_organisation) {
    return (
      <AuthLayout
        title="You need an invitation"
        description="Ask an admin of your organisation to invite you, then open the link."
      >
        {signOutButton}
      </AuthLayout>
    );
  }
  return (
    <AuthLayout title="Create an organisation" description="It holds your buildings, and the people who may see them.">
      <Form
        submitLabel="Create organisation"
        otherActions={me.organisations.length ? <Button onClick={() => navigate("/")}>Cancel</Button> : signOutButton}
        onSubmit={async (values) => {
          createdIdRef.current = (
            await unwrapResponse(client.POST("/api/v1/organisations/", { body: { name: values.getText("name") } }))
          ).id;
        }}
        onSuccess={() => navigate(`/organisations/${createdIdRef.current}`)}
      >
        <Input label="Name" name="name" required />
      </Form>
    </AuthLayout>
  );
}
