import { afterEach, expect, test, vi } from "vitest";
import { fromWallClock, getMonthRange, getNextOccurrence, getToday, isDate, toWallClock } from "./time";

const parseUnixSeconds = (iso: string) => Date.parse(iso) / 1000;

afterEach(() => vi.useRealTimers());

test.each(["Europe/Berlin", "America/New_York", "Asia/Kathmandu", "Australia/Lord_Howe", "Pacific/Kiritimati"])(
  "wall-clock time round-trips through Unix seconds all year in %s",
  (timeZone) => {
    for (
      let time = parseUnixSeconds("2026-01-01T00:00Z");
      time < parseUnixSeconds("2027-01-01T00:00Z");
      time += 71 * 3600 + 7
    ) {
      const localTime = toWallClock(time, timeZone);
      expect(toWallClock(fromWallClock(localTime, timeZone), timeZone)).toBe(localTime);
    }
  },
);

test("getToday uses the given time zone", () => {
  vi.setSystemTime("2026-03-28T23:30Z");
  expect([getToday("Europe/Berlin"), getToday("America/New_York")]).toEqual(["2026-03-29", "2026-03-28"]);
});

test.each([
  ["2026-03-28T01:00Z", "2026-03-28T02:00Z"],
  ["2026-03-28T12:00Z", "2026-03-29T01:00Z"], // daylight saving time starts that night
  ["2026-10-24T12:00Z", "2026-10-25T02:00Z"], // daylight saving time ends that night
])("after %s, the next 03:00 in Europe/Berlin is %s", (now, next) => {
  vi.setSystemTime(now);
  expect(getNextOccurrence("03:00", "Europe/Berlin")).toBe(parseUnixSeconds(next));
});

test("isDate accepts only valid ISO calendar dates", () => {
  const texts = ["2028-02-29", "2027-02-29", "2027-13-01", "25/12/2030", "0002-01-01", null];
  expect(texts.filter(isDate)).toEqual(["2028-02-29"]);
});

test("getMonthRange crosses year boundaries", () => {
  expect(getMonthRange("2027-12-31", 2)).toEqual({ start: "2028-02-01", end: "2028-02-29" });
  expect(getMonthRange("2027-01-31", -1)).toEqual({ start: "2026-12-01", end: "2026-12-31" });
});
