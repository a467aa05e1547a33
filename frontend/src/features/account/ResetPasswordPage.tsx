import { useState } from "react";
import { Link, useNavigate, useParams } from "react-router";
import { api } from "../../api/client";
import { Form, Notice, showToast } from "../../ui";
import { submitAuthStep } from "./allauth";
import { AuthLayout } from "../../shell/AuthLayout";
import { EmailInput, NewPasswordInput } from "./fields";

export default function ResetPasswordPage() {
  const { key } = useParams();
  return key ? <NewPasswordForm resetKey={key} /> : <ResetRequestForm />;
}

function ResetRequestForm() {
  const [isSent, setIsSent] = useState(false);
  const isEmailDisabled = api.useQuery("get", "/api/v1/server/").data?.email_configured === false;
  return (
    <AuthLayout
      title="Reset your password"
      description={!isEmailDisabled && "We will email you a link to choose a new one."}
    >
      {isEmailDisabled ? (
        <Notice>This server can't send email. Ask whoever runs it to set a new password for you.</Notice>
      ) : isSent ? (
        <Notice tone="good" title="Check your inbox">
          If that address has an account, the link is on its way. If nothing arrives, ask whoever runs this server.
        </Notice>
      ) : (
        <Form
          submitLabel="Send the link"
          onSubmit={(values) => submitAuthStep("/auth/password/request", { email: values.getText("email") })}
          onSuccess={() => setIsSent(true)}
        >
          <EmailInput />
        </Form>
      )}
      <Link to="/sign-in">Back to sign in</Link>
    </AuthLayout>
  );
}

function NewPasswordForm({ resetKey }: { resetKey: string }) {
  const navigate = useNavigate();
  return (
    <AuthLayout title="Choose a new password">
      <Form
        submitLabel="Save password"
        onSubmit={(values) =>
          submitAuthStep("/auth/password/reset", { key: resetKey, password: values.getText("password") })
        }
        onSuccess={() => {
          showToast("Password saved. Sign in with it.");
          navigate("/sign-in");
        }}
      >
        <NewPasswordInput />
      </Form>
      <Link to="/reset-password">Ask for a new link</Link>
    </AuthLayout>
  );
}
