import { expect, test } from "vitest";
import { buildBars } from "./charts";

test("a day whose utilisation is null gets no bar, even if some of it was observed", () => {
  const day = { date: "2025-03-03", counted_seconds: 36_000, observed_seconds: 300, used_seconds: 200 };
  const bars = buildBars(
    [null, 2 / 3].map((utilisation) => ({ ...day, utilisation })),
    false,
  );
  expect(bars).toMatchObject([
    { fraction: null, unknown: true },
    { fraction: 2 / 3, unknown: false },
  ]);
});
