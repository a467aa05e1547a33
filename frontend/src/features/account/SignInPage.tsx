import { useState } from "react";
import { Link, Navigate, useSearchParams } from "react-router";
import { getCsrfToken } from "../../api/client";
import { useMe } from "../../shell/context";
import { Button, Form, Notice } from "../../ui";
import { ALLAUTH_BASE_PATH, isFlowPending, submitAuthStep, useAuthConfig } from "./allauth";
import { AuthLayout } from "../../shell/AuthLayout";
import { CodeInput, EmailInput, PasswordInput } from "./fields";

/** Returns the path of `next` if it is same-origin, otherwise "/". This prevents open redirects. */
function getSafeRedirectPath(next: string | null) {
  const url = URL.parse(next ?? "/", location.origin);
  return url?.origin === location.origin && !url.pathname.startsWith("//") ? url.pathname + url.search : "/";
}

export default function SignInPage() {
  const [searchParams] = useSearchParams();
  const [needsCode, setNeedsCode] = useState(false);
  const [needsVerification, setNeedsVerification] = useState(false);
  const config = useAuthConfig();
  const next = getSafeRedirectPath(searchParams.get("next"));
  if (useMe().user) return <Navigate to={next} replace />;

  if (needsVerification) {
    return (
      <AuthLayout title="Confirm your email">
        <Notice>
          Your password is right, but this server has yet to confirm your address. Open the link that we emailed you,
          then sign in again. If nothing arrives, whoever runs this server can confirm it for you.
        </Notice>
        <a href="/sign-in">Back to sign in</a>
      </AuthLayout>
    );
  }

  // Still signed out after a successful provider callback means that the second factor is pending.
  if (needsCode || (searchParams.has("provider") && !searchParams.has("error"))) {
    return (
      <AuthLayout title="One more step">
        <Form
          submitLabel="Continue"
          onSubmit={async (values) => {
            const code = values.getText("code").replaceAll(" ", "");
            const { status } = await submitAuthStep("/auth/2fa/authenticate", { code });
            if (status !== 200) throw new Error("That took too long. Start again.");
          }}
        >
          <CodeInput hint="From your authenticator app, or one of your recovery codes." />
        </Form>
        <a href="/sign-in">Start again</a>
      </AuthLayout>
    );
  }

  return (
    <AuthLayout title="Sign in">
      {searchParams.has("error") && (
        <Notice tone="bad">Single sign-on did not let you in. If you are new here, ask for an invitation.</Notice>
      )}
      <Form
        submitLabel="Sign in"
        onSubmit={async (values) => {
          const response = await submitAuthStep("/auth/login", Object.fromEntries(values.data));
          if (isFlowPending(response, "mfa_authenticate")) setNeedsCode(true);
          else if (isFlowPending(response, "verify_email")) setNeedsVerification(true);
          else if (response.status !== 200) throw new Error("This account is switched off.");
        }}
      >
        <EmailInput />
        <PasswordInput />
      </Form>
      {config?.socialaccount?.providers.map((provider) => (
        <form key={provider.id} className="stack" method="post" action={`${ALLAUTH_BASE_PATH}/auth/provider/redirect`}>
          <input type="hidden" name="csrfmiddlewaretoken" value={getCsrfToken()} />
          <input type="hidden" name="provider" value={provider.id} />
          <input type="hidden" name="process" value="login" />
          <input type="hidden" name="callback_url" value={`/sign-in?${new URLSearchParams({ provider: "1", next })}`} />
          <Button type="submit">Continue with {provider.name}</Button>
        </form>
      ))}
      <div className="row between">
        <Link to="/reset-password">Forgot your password?</Link>
        {config?.account.is_open_for_signup && <Link to="/sign-up">Create an account</Link>}
      </div>
    </AuthLayout>
  );
}
