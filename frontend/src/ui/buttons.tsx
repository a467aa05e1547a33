import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { Link, type LinkProps } from "react-router";

interface ButtonAppearance {
  variant?: "primary" | "secondary" | "quiet" | "danger";
  size?: "small" | "medium" | "large";
  icon?: LucideIcon;
}

const getButtonClassName = ({ variant = "secondary", size = "medium" }: ButtonAppearance, extraClassName = "") =>
  `button ${variant} ${size} ${extraClassName}`;

export type ButtonProps = ButtonAppearance & { busy?: boolean } & ComponentProps<"button">;

/** Props for a secondary action button in a list row. */
export const ROW_ACTION_PROPS = { size: "small", variant: "quiet" } as const;

export function Button({ variant, size, icon: Icon, busy, disabled, className, children, ...rest }: ButtonProps) {
  return (
    <button
      type="button"
      className={getButtonClassName({ variant, size }, className)}
      disabled={disabled || busy}
      {...rest}
    >
      {busy ? <LoaderCircle className="spin" /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({ label, ...rest }: ButtonProps & { label: string; icon: LucideIcon }) {
  return <Button variant="quiet" className="square" aria-label={label} title={label} {...rest} />;
}

/** A link styled as a button. With `download` it bypasses the router and downloads the target. */
export function ButtonLink({ variant, size, icon: Icon, children, ...rest }: ButtonAppearance & LinkProps) {
  return (
    <Link className={getButtonClassName({ variant, size })} reloadDocument={Boolean(rest.download)} {...rest}>
      {Icon && <Icon />}
      {children}
    </Link>
  );
}

interface SegmentedControlProps<T> {
  label: string;
  value: T;
  options: readonly { value: T; label: ReactNode }[];
  onChange: (value: T) => void;
}

/** A single-select group of toggle buttons. */
export function SegmentedControl<T extends string | number>({
  label,
  value,
  options,
  onChange,
}: SegmentedControlProps<T>) {
  return (
    <div className="segmented" role="group" aria-label={label}>
      {options.map((option) => (
        <button
          key={option.value}
          type="button"
          aria-pressed={option.value === value}
          onClick={() => onChange(option.value)}
        >
          {option.label}
        </button>
      ))}
    </div>
  );
}
