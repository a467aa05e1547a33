import { useEffect, useEffectEvent } from "react";

/**
 * Binds `actions` to keys such as "Delete" or "Ctrl+z" (Ctrl also matches Command). Form fields keep their own keys.
 */
export function useShortcuts(actions: Record<string, () => void>) {
  const handleKeyDown = useEffectEvent((event: KeyboardEvent) => {
    const hasModifier = event.ctrlKey || event.metaKey;
    const key = hasModifier ? `Ctrl+${event.shiftKey ? "Shift+" : ""}${event.key.toLowerCase()}` : event.key;
    const isTyping = event.target instanceof Element && event.target.matches("input, select, textarea");
    const action = actions[key];
    if (!action || document.querySelector("dialog[open]") || (isTyping && key !== "Ctrl+s")) return;
    event.preventDefault();
    action();
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent) => handleKeyDown(event);
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);
}
