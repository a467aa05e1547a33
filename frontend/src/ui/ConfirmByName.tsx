import type { ReactNode } from "react";
import type { ButtonProps } from "./buttons";
import { FormButton } from "./dialogs";
import { Input } from "./forms";

interface ConfirmByNameProps {
  label: string;
  button?: ButtonProps;
  name: string;
  onSubmit: () => Promise<unknown>;
  /** Describes the data that will be deleted. */
  children: ReactNode;
}

/** Confirms an irreversible deletion by requiring the user to type `name`. */
export function ConfirmByName({ label, button = { variant: "danger" }, name, onSubmit, children }: ConfirmByNameProps) {
  const normaliseName = (text: string) => text.replaceAll(/\s/g, "").toLowerCase();
  return (
    <FormButton
      danger
      label={label}
      button={button}
      title={`Delete ${name}?`}
      submitLabel="Delete for good"
      onSubmit={async (values) => {
        if (normaliseName(values.getText("confirmation")) !== normaliseName(name))
          throw new Error(`Type “${name}” to confirm.`);
        await onSubmit();
      }}
    >
      <p>{children} This can't be undone.</p>
      <Input label="Type the name to confirm" name="confirmation" autoComplete="off" required />
    </FormButton>
  );
}
