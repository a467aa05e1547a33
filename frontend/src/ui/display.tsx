import { CircleAlert, CircleCheck, Copy, Info, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "./buttons";
import { showToast } from "./toast";

export type Tone = "neutral" | "good" | "warn" | "bad" | "info";

export function Badge({ tone = "neutral", dot, children }: { tone?: Tone; dot?: boolean; children: ReactNode }) {
  return <span className={`badge ${tone}${dot ? " dotted" : ""}`}>{children}</span>;
}

const NOTICE_ICONS = { neutral: Info, info: Info, good: CircleCheck, warn: TriangleAlert, bad: CircleAlert };

interface NoticeProps {
  tone?: Tone;
  title?: string;
  action?: ReactNode;
  children?: ReactNode;
}

export function Notice({ tone = "info", title, action, children }: NoticeProps) {
  const Icon = NOTICE_ICONS[tone];
  return (
    <div className={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <Icon />
      <div className="notice-text">
        {title && <strong>{title}</strong>}
        {children}
      </div>
      {action}
    </div>
  );
}

export function Stat({ label, value, hint }: { label: string; value: ReactNode; hint?: ReactNode }) {
  return (
    <div className="stat">
      <span className="muted small">{label}</span>
      <strong>{value}</strong>
      {hint && <span className="muted small">{hint}</span>}
    </div>
  );
}

/** A bar filled to `value`, from 0 to 1. */
export function Progress({ label, value, tone }: { label: string; value: number; tone?: Tone }) {
  return <progress className={tone} aria-label={label} value={value} />;
}

export function Copyable({ label, text }: { label: string; text: string }) {
  const handleCopy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      showToast("Copied");
    } catch {
      showToast("The browser refused to copy. Select the text and copy it by hand.", "bad");
    }
  };
  return (
    <div className="copyable" role="group" aria-label={label}>
      <code>{text}</code>
      <Button size="small" icon={Copy} onClick={handleCopy}>
        Copy
      </Button>
    </div>
  );
}
