/** An ISO 8601 string, a `Date`, or Unix seconds. */
type Timestamp = string | Date | number;

const toDate = (timestamp: Timestamp) => new Date(typeof timestamp === "number" ? timestamp * 1000 : timestamp);

export const formatDate = (timestamp: Timestamp, timeZone?: string) =>
  toDate(timestamp).toLocaleDateString(undefined, { dateStyle: "medium", timeZone });

export const formatTime = (timestamp: Timestamp, timeZone?: string) =>
  toDate(timestamp).toLocaleTimeString(undefined, { timeStyle: "medium", timeZone });

export const formatDateTime = (timestamp: Timestamp, timeZone?: string) =>
  toDate(timestamp).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short", timeZone });

export function formatDuration(seconds: number): string {
  const wholeSeconds = Math.round(seconds);
  if (wholeSeconds < 60) return `${wholeSeconds} s`;
  const minutes = Math.round(wholeSeconds / 60);
  if (minutes < 60) return `${minutes} min`;
  return `${Math.floor(minutes / 60).toLocaleString()} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
}

/** Formats `seconds` as m:ss, such as 12:05. */
export function formatMinutesSeconds(seconds: number): string {
  const wholeSeconds = Math.max(0, Math.floor(seconds + 0.001));
  return `${Math.floor(wholeSeconds / 60)}:${String(wholeSeconds % 60).padStart(2, "0")}`;
}

export function formatRelativeTime(timestamp: Timestamp): string {
  const seconds = (Date.now() - toDate(timestamp).getTime()) / 1000;
  if (seconds < 5) return "just now";
  return seconds < 24 * 3600 ? `${formatDuration(seconds)} ago` : formatDate(timestamp);
}

export const formatPercent = (fraction: number | null | undefined) =>
  fraction == null ? "–" : `${Math.round(fraction * 100)}%`;

export function formatBytes(bytes: number): string {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const unitIndex = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), units.length - 1);
  return `${(bytes / 1000 ** unitIndex).toLocaleString(undefined, { maximumFractionDigits: 1 })} ${units[unitIndex]}`;
}

export const formatCount = (count: number, singular: string, plural = `${singular}s`) =>
  `${count.toLocaleString()} ${count === 1 ? singular : plural}`;

export const formatFloorLevel = (level: number) =>
  level === 0 ? "Ground floor" : level > 0 ? `Floor ${level}` : `Basement ${-level}`;

export const formatFloorTitle = ({ name, level }: { name?: string; level: number }) => name || formatFloorLevel(level);
