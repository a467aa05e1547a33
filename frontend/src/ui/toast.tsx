import { X } from "lucide-react";
import { useSyncExternalStore } from "react";
import { getErrorMessage } from "../api/errors";
import { IconButton } from "./buttons";

const DURATION_MS = { good: 4000, bad: 12_000 };

let currentToast: { text: string; tone: "good" | "bad" } | null = null;
let timer: number;
let notifyListener = () => {};

function setToast(nextToast: typeof currentToast) {
  currentToast = nextToast;
  clearTimeout(timer);
  if (nextToast) timer = window.setTimeout(() => setToast(null), DURATION_MS[nextToast.tone]);
  notifyListener();
}

function subscribe(listener: () => void) {
  notifyListener = listener;
  return () => (notifyListener = () => {});
}

export const showToast = (text: string, tone: "good" | "bad" = "good") => setToast({ text, tone });

export const showErrorToast = (error: unknown) => showToast(getErrorMessage(error), "bad");

const openPopover = (popover: HTMLElement | null) => popover?.showPopover();

export function Toaster() {
  const message = useSyncExternalStore(subscribe, () => currentToast);
  return (
    <div className="no-print" aria-live="polite">
      {message && (
        // A popover renders in the top layer, above open dialogs.
        <div key={message.text} className={`toast ${message.tone}`} popover="manual" ref={openPopover}>
          {message.text}
          <IconButton label="Dismiss" icon={X} size="small" onClick={() => setToast(null)} />
        </div>
      )}
    </div>
  );
}
