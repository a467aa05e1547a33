export const formatDay = (day: string, options: Intl.DateTimeFormatOptions) =>
  new Date(day).toLocaleDateString(undefined, { ...options, timeZone: "UTC" });

export const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

/** Formats a schedule, such as "Mon–Fri, 08:00–18:00". `weekdays` are ISO numbers: Monday is 1. */
export function describeHours(weekdays: number[] = [], start = "", end = "") {
  const names = WEEKDAYS.filter((_, index) => weekdays.includes(index + 1));
  const isContiguous = names.length > 2 && Math.max(...weekdays) - Math.min(...weekdays) === names.length - 1;
  const days = isContiguous ? `${names[0]}–${names.at(-1)}` : names.join(", ");
  return days ? `${days}, ${start === end ? "all day" : `${start.slice(0, 5)}–${end.slice(0, 5)}`}` : "no days";
}
