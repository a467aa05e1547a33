/** Dates and wall-clock times are ISO 8601 strings. Instants are Unix seconds. */

export const DAY_MS = 86_400_000;

export const getUnixSeconds = () => Date.now() / 1000;

/** Formats `time` in `timeZone` as a `datetime-local` value. The sv-SE locale yields ISO 8601 dates. */
export const toWallClock = (time: number, timeZone?: string) =>
  new Date(time * 1000).toLocaleString("sv-SE", { timeZone }).replace(" ", "T");

export function fromWallClock(text: string, timeZone?: string): number {
  const parseAsUtc = (localTime: string) => Date.parse(`${localTime}Z`) / 1000;
  const refineEstimate = (estimate: number) =>
    estimate + parseAsUtc(text) - parseAsUtc(toWallClock(estimate, timeZone));
  // Two iterations, in case the first estimate is on the other side of a daylight-saving transition.
  return refineEstimate(refineEstimate(parseAsUtc(text)));
}

export const getToday = (timeZone?: string) => toWallClock(getUnixSeconds(), timeZone).slice(0, 10);

/** Computed in UTC, which has no daylight-saving transitions. */
export const addDays = (day: string, days: number) => new Date(Date.parse(day) + days * DAY_MS).toJSON().slice(0, 10);

/** `Date` rolls 30 February over into March, hence the round trip. */
export const isDate = (text: string | null): text is string =>
  text !== null && /^2[01]\d\d-\d\d-\d\d$/.test(text) && new Date(text).toJSON()?.slice(0, 10) === text;

/** Returns the next instant at which the time in `timeZone` is `timeOfDay`, such as "03:00". */
export function getNextOccurrence(timeOfDay: string, timeZone?: string): number {
  const getOccurrence = (dayOffset: number) =>
    fromWallClock(`${addDays(getToday(timeZone), dayOffset)}T${timeOfDay}`, timeZone);
  return getOccurrence(0) > getUnixSeconds() ? getOccurrence(0) : getOccurrence(1);
}

/** Returns the first and last day of the month `monthOffset` months from `day`. */
export function getMonthRange(day: string, monthOffset = 0) {
  const date = new Date(day);
  const getFirstDay = (offset: number) =>
    new Date(Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + offset)).toJSON().slice(0, 10);
  return { start: getFirstDay(monthOffset), end: addDays(getFirstDay(monthOffset + 1), -1) };
}
