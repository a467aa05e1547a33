import { useEffect, useRef, type SyntheticEvent } from "react";

/** Returns the properties of `current` whose JSON differs from those of `previous`. */
export const pickChanges = <T extends object>(previous: T | undefined, current: T) =>
  Object.fromEntries(
    Object.entries(current).filter(
      ([key, value]) => JSON.stringify(value) !== JSON.stringify(previous?.[key as keyof T]),
    ),
  ) as Partial<T>;

/** Typed access to a submitted form's values, by field name. */
export class FormValues {
  /** `baseline` is what the form would have submitted without the user's edits. */
  constructor(
    readonly data: FormData,
    private readonly baseline = new FormData(),
  ) {}
  getText = (name: string) => String(this.data.get(name) ?? "");
  getNumber = (name: string) => Number(this.data.get(name));
  /** Splits the value of field `name` on whitespace, commas and semicolons. */
  getTokens = (name: string) =>
    this.getText(name)
      .split(/[\s,;]+/)
      .filter(Boolean);
  isChecked = (name: string) => this.data.has(name);
  getAll = (name: string) => this.data.getAll(name).map(String);

  /**
   * Returns the properties of `parse(this)` that the user's edits have changed. Send these in a PATCH request, so that
   * a form that was opened earlier does not revert concurrent changes.
   */
  getChanges<Body extends object>(parse: (values: FormValues) => Body): Partial<Body> {
    const body = parse(this);
    try {
      return pickChanges(parse(new FormValues(this.baseline)), body);
    } catch {
      return body; // `parse` rejects the stored values
    }
  }
}

/** Tracks the baseline of a form. A control follows the server's data until the user edits it. */
export function useFormValues() {
  const formRef = useRef<HTMLFormElement>(null);
  const baselineRef = useRef<FormData>(undefined);
  const editedNamesRef = useRef(new Set<string>());

  function readValues() {
    const data = new FormData(formRef.current ?? undefined);
    const baseline = (baselineRef.current ??= new FormData(formRef.current ?? undefined));
    // Hidden inputs are set by code and fire no change event, so they keep their baseline.
    for (const { name } of formRef.current?.querySelectorAll<HTMLInputElement>("[name]:not([type=hidden])") ?? []) {
      if (editedNamesRef.current.has(name)) continue;
      baseline.delete(name);
      for (const value of data.getAll(name)) baseline.append(name, value);
    }
    return new FormValues(data, baseline);
  }
  useEffect(() => void readValues());

  return {
    formRef,
    readValues,
    markEdited: ({ target }: SyntheticEvent) => void editedNamesRef.current.add((target as HTMLInputElement).name),
    markSaved: ({ data }: FormValues) => void (baselineRef.current = data),
  };
}
