import { useState } from "react";
import { Link, Navigate } from "react-router";
import { useMe } from "../../shell/context";
import { Form, Notice } from "../../ui";
import { submitAuthStep, useAuthConfig } from "./allauth";
import { AuthLayout } from "../../shell/AuthLayout";
import { EmailInput, NewPasswordInput } from "./fields";

export default function SignUpPage() {
  const [isSent, setIsSent] = useState(false);
  const isSignUpClosed = useAuthConfig()?.account.is_open_for_signup === false;
  if (useMe().user) return <Navigate to="/" replace />;
  return (
    <AuthLayout title="Create an account">
      {isSignUpClosed ? (
        <Notice>This server is by invitation only. Ask one of your organisation's admins to invite you.</Notice>
      ) : isSent ? (
        <Notice tone="good">Open the link that we emailed you to finish.</Notice>
      ) : (
        <Form
          submitLabel="Create account"
          onSubmit={(values) => submitAuthStep("/auth/signup", Object.fromEntries(values.data))}
          onSuccess={() => setIsSent(true)}
        >
          <EmailInput />
          <NewPasswordInput label="Password" />
        </Form>
      )}
      <Link to="/sign-in">Sign in instead</Link>
    </AuthLayout>
  );
}
