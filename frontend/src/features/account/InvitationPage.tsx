import { useQuery } from "@tanstack/react-query";
import { useLocation, useParams } from "react-router";
import { client, unwrapResponse } from "../../api/client";
import { getErrorMessage } from "../../api/errors";
import { useMe } from "../../shell/context";
import { replaceLocation } from "../../shell/navigation";
import { Button, ButtonLink, Form, Input, Loading, showErrorToast, type FormValues } from "../../ui";
import { ROLES } from "../organisation/roles";
import { signOut } from "./allauth";
import { AuthLayout } from "../../shell/AuthLayout";
import { NewPasswordInput } from "./fields";

export default function InvitationPage() {
  const { key = "" } = useParams();
  const { pathname } = useLocation();
  const { user } = useMe();
  const { data: invitation, error } = useQuery({
    queryKey: ["invitation", key],
    queryFn: () => unwrapResponse(client.POST("/api/v1/invitations/preview/", { body: { key } })),
    staleTime: "static", // a refetch would fail after the invitation is accepted
  });
  if (error) {
    return (
      <AuthLayout title="This invitation can't be used" description={getErrorMessage(error)}>
        <ButtonLink to="/">Go to Roomwave</ButtonLink>
      </AuthLayout>
    );
  }
  if (!invitation) return <Loading />;

  const handleAccept = async (values: FormValues) => {
    const membership = await unwrapResponse(
      client.POST("/api/v1/invitations/accept/", { body: { key, ...Object.fromEntries(values.data) } }),
    );
    await replaceLocation(`/organisations/${membership.organisation_id}`);
  };
  const role = ROLES[invitation.role];
  return (
    <AuthLayout
      title={`Join ${invitation.organisation}`}
      description={`${invitation.email} is invited. ${role.name}: ${role.description}`}
    >
      {user && user.email !== invitation.email ? (
        <>
          <p>You are signed in as {user.email}.</p>
          <Button onClick={() => signOut(pathname).catch(showErrorToast)}>Sign out to continue</Button>
        </>
      ) : !user && invitation.has_account ? (
        <ButtonLink variant="primary" to={`/sign-in?${new URLSearchParams({ next: pathname })}`}>
          Sign in to accept
        </ButtonLink>
      ) : (
        <Form submitLabel="Accept invitation" onSubmit={handleAccept}>
          {!user && (
            <>
              <Input label="Your name" name="name" autoComplete="name" />
              <NewPasswordInput label="Choose a password" />
            </>
          )}
        </Form>
      )}
    </AuthLayout>
  );
}
