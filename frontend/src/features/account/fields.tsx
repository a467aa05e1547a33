import { Input } from "../../ui";

export const EmailInput = () => <Input label="Email" name="email" type="email" autoComplete="username" required />;

export const PasswordInput = ({ label = "Password", name = "password" }) => (
  <Input label={label} name={name} type="password" autoComplete="current-password" required />
);

export const NewPasswordInput = ({ label = "New password", name = "password" }) => (
  <Input
    label={label}
    name={name}
    type="password"
    autoComplete="new-password"
    hint="At least 10 characters."
    required
  />
);

export const CodeInput = ({ hint }: { hint: string }) => (
  <Input label="Code" name="code" autoComplete="one-time-code" hint={hint} autoFocus required />
);
