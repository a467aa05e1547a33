import { X } from "lucide-react";
import { useEffect, useId, useRef, useState, type ReactNode } from "react";
import { Button, IconButton, type ButtonProps } from "./buttons";
import { Copyable } from "./display";
import { Form, type FormProps } from "./forms";

interface DialogProps {
  title: string;
  onClose: () => void;
  children?: ReactNode;
}

/** A modal dialog, open for as long as it is rendered. */
export function Dialog({ title, onClose, children }: DialogProps) {
  const dialogRef = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useEffect(() => {
    const previouslyFocused = document.activeElement;
    dialogRef.current?.showModal();
    return () => {
      if (previouslyFocused instanceof HTMLElement) previouslyFocused.focus();
    };
  }, []);
  return (
    <dialog ref={dialogRef} aria-labelledby={titleId} onClose={onClose}>
      <h2 id={titleId}>{title}</h2>
      {children}
      {/* Last, so that focus starts on the first field. */}
      <IconButton label="Close" icon={X} size="small" className="square dialog-close" onClick={onClose} />
    </dialog>
  );
}

export function FormDialog({ title, onClose, ...formProps }: DialogProps & FormProps) {
  return (
    <Dialog title={title} onClose={onClose}>
      <Form onSuccess={onClose} otherActions={<Button onClick={onClose}>Cancel</Button>} {...formProps} />
    </Dialog>
  );
}

interface FormButtonProps extends FormProps {
  title: string;
  label: string;
  button?: ButtonProps;
}

/** A button that opens a form in a dialog. With text instead of fields, it asks for confirmation. */
export function FormButton({ label, button, ...dialogProps }: FormButtonProps) {
  const [isOpen, setIsOpen] = useState(false);
  return (
    <>
      <Button {...button} onClick={() => setIsOpen(true)}>
        {label}
      </Button>
      {isOpen && <FormDialog {...dialogProps} onClose={() => setIsOpen(false)} />}
    </>
  );
}

/** Displays `secret`, which the server returns only once. */
export function SecretDialog({
  label,
  secret,
  children,
  ...dialogProps
}: DialogProps & { label: string; secret: string }) {
  return (
    <Dialog {...dialogProps}>
      <p>{children}</p>
      <Copyable label={label} text={secret} />
      <Button variant="primary" onClick={dialogProps.onClose}>
        Done
      </Button>
    </Dialog>
  );
}
