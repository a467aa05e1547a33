import { Lock } from "lucide-react";
import { useRouteError } from "react-router";
import { getErrorMessage } from "../api/errors";
import { AuthLayout } from "./AuthLayout";
import { Button, ButtonLink, Card, EmptyState, Page } from "../ui";

export const NotFoundPage = () => (
  <AuthLayout
    title="Nothing here"
    description="It may have been deleted, or belong to an organisation that you are not in."
  >
    <ButtonLink to="/" variant="primary">
      Go to your sites
    </ButtonLink>
  </AuthLayout>
);

export const ForbiddenPage = () => (
  <Page title="No access">
    <Card>
      <EmptyState
        icon={Lock}
        title="Your role does not include this page"
        action={<ButtonLink to="/">Your sites</ButtonLink>}
      >
        One of your organisation's admins can change your role.
      </EmptyState>
    </Card>
  </Page>
);

/** The router's error boundary. It also catches failed chunk loads after a server upgrade. */
export function RouteErrorPage() {
  return (
    <AuthLayout title="This page could not be shown" description={getErrorMessage(useRouteError())}>
      <Button variant="primary" onClick={() => location.reload()}>
        Reload
      </Button>
    </AuthLayout>
  );
}
