import { useSyncExternalStore } from "react";

export type Theme = "system" | "light" | "dark";

const prefersDarkQuery = matchMedia("(prefers-color-scheme: dark)");
const listeners = new Set<() => void>();
const getStoredTheme = () => (localStorage.getItem("theme") ?? "system") as Theme;
const isDark = () => (getStoredTheme() === "system" ? prefersDarkQuery.matches : getStoredTheme() === "dark");

function applyTheme() {
  document.documentElement.dataset.theme = getStoredTheme();
  listeners.forEach((listener) => listener());
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function setTheme(theme: Theme) {
  localStorage.setItem("theme", theme);
  applyTheme();
}

export const useTheme = () => useSyncExternalStore(subscribe, getStoredTheme);

/** For canvas rendering, which cannot use the stylesheet's colour variables. */
export const useIsDarkTheme = () => useSyncExternalStore(subscribe, isDark);

prefersDarkQuery.addEventListener("change", applyTheme);
applyTheme();
