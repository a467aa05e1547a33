import { useMutation } from "@tanstack/react-query";
import { createContext, use, useId, type ComponentProps, type ReactNode } from "react";
import { ApiError, getErrorMessage, type ErrorDetail } from "../api/errors";
import { Button } from "./buttons";
import { Notice } from "./display";
import { useFormValues, type FormValues } from "./formValues";

const FormErrorsContext = createContext<ErrorDetail[]>([]);

export interface FormProps {
  /** The submit button's text. */
  submitLabel: string;
  danger?: boolean;
  onSubmit: (values: FormValues) => Promise<unknown>;
  /** Called after `onSubmit` has resolved and the queries have been refetched. */
  onSuccess?: () => void;
  otherActions?: ReactNode;
  children?: ReactNode;
}

/** Runs `onSubmit` as a mutation, and shows each API error at the field named by its `attr`. */
export function Form({ submitLabel, danger, onSubmit, onSuccess, otherActions, children }: FormProps) {
  const { formRef, readValues, markEdited, markSaved } = useFormValues();
  const { mutate, error, variables, isPending } = useMutation({
    mutationFn: (values: FormValues) => onSubmit(values).then(() => markSaved(values)),
    onSuccess,
    meta: { showsError: true },
  });
  const errors: ErrorDetail[] =
    error instanceof ApiError ? error.details : error ? [{ detail: getErrorMessage(error) }] : [];
  const nonFieldErrors = errors.filter(({ attr }) => !attr || !variables?.data.has(attr));
  return (
    <form
      ref={formRef}
      className="stack"
      onChange={markEdited}
      onSubmit={(event) => {
        event.preventDefault();
        event.stopPropagation();
        mutate(readValues());
      }}
    >
      <FormErrorsContext value={errors}>{children}</FormErrorsContext>
      {nonFieldErrors.length > 0 && <Notice tone="bad">{nonFieldErrors.map(({ detail }) => detail).join(" ")}</Notice>}
      <div className="row form-actions">
        <Button type="submit" variant={danger ? "danger" : "primary"} busy={isPending}>
          {submitLabel}
        </Button>
        {otherActions}
      </div>
    </form>
  );
}

interface LabelProps {
  label: string;
  hint?: ReactNode;
  /** Keeps the label for screen readers only. */
  hideLabel?: boolean;
}

interface FieldProps extends LabelProps {
  name?: string;
  className?: string;
  renderControl: (attributes: { id: string; "aria-invalid": boolean; "aria-describedby": string }) => ReactNode;
}

function Field({ label, hint, hideLabel, name, className = "field", renderControl }: FieldProps) {
  const id = useId();
  const error = use(FormErrorsContext)
    .filter(({ attr }) => name && attr === name)
    .map(({ detail }) => detail)
    .join(" ");
  return (
    <div className={className}>
      <label htmlFor={id} className={hideLabel ? "sr-only" : undefined}>
        {label}
      </label>
      {renderControl({ id, "aria-invalid": Boolean(error), "aria-describedby": `${id}-note` })}
      <p id={`${id}-note`} className={error ? "note error" : "note"} role={error ? "alert" : undefined}>
        {error || hint}
      </p>
    </div>
  );
}

export function Input({ label, hint, hideLabel, ...rest }: LabelProps & ComponentProps<"input">) {
  return (
    <Field
      {...{ label, hint, hideLabel }}
      name={rest.name}
      renderControl={(attributes) => <input {...attributes} {...rest} />}
    />
  );
}

export function Select({ label, hint, hideLabel, ...rest }: LabelProps & ComponentProps<"select">) {
  return (
    <Field
      {...{ label, hint, hideLabel }}
      name={rest.name}
      // React ignores a new `defaultValue` of a mounted select, which would then show a stale value.
      renderControl={(attributes) => <select key={String(rest.defaultValue)} {...attributes} {...rest} />}
    />
  );
}

export function Textarea({ label, hint, hideLabel, ...rest }: LabelProps & ComponentProps<"textarea">) {
  return (
    <Field
      {...{ label, hint, hideLabel }}
      name={rest.name}
      renderControl={(attributes) => <textarea {...attributes} {...rest} />}
    />
  );
}

export function Checkbox({ label, hint, hideLabel, ...rest }: LabelProps & ComponentProps<"input">) {
  return (
    <Field
      {...{ label, hint, hideLabel }}
      name={rest.name}
      className="field check"
      renderControl={(attributes) => <input type="checkbox" {...attributes} {...rest} />}
    />
  );
}
