import { expect, test } from "vitest";
import { sumLabelledSeconds, sumUnsentSeconds } from "./labelledTime";
import type { Label } from "./outbox";

const createTap = (start: number, undone = false): Label => ({
  client_id: `${start}`,
  kind: "room",
  zone: "hall",
  start,
  end: start + 1,
  undone,
});

test("overlapping taps count once", () => {
  const taps = Array.from({ length: 10 }, (_, index) => createTap((index * 3.4) / 9));
  expect(sumLabelledSeconds("hall", taps)).toBeCloseTo(4.4);
  expect(sumLabelledSeconds("office", taps)).toBe(0);
});

test("unsent entries add only what they change on the server", () => {
  expect(sumUnsentSeconds("hall", [createTap(0), createTap(0.5)], [createTap(0.5)])).toBe(0.5);
  expect(sumUnsentSeconds("hall", [], [createTap(0), createTap(0, true)])).toBe(0);
  expect(sumUnsentSeconds("hall", [], [createTap(0, true)])).toBe(-1);
});
