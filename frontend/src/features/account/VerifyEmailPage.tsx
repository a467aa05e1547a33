import { useNavigate, useParams } from "react-router";
import { Form } from "../../ui";
import { submitAuthStep } from "./allauth";
import { AuthLayout } from "../../shell/AuthLayout";

export default function VerifyEmailPage() {
  const { key } = useParams();
  const navigate = useNavigate();
  return (
    <AuthLayout title="Confirm your email" description="Confirm that this address is yours, then sign in.">
      <Form
        submitLabel="Confirm"
        onSubmit={() => submitAuthStep("/auth/email/verify", { key })}
        onSuccess={() => navigate("/")}
      />
    </AuthLayout>
  );
}
