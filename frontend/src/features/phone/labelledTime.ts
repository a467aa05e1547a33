import type { Label } from "./outbox";

/** Returns the length of the union of the labels' intervals, so that overlapping taps count once. */
function sumCoveredSeconds(labels: Label[]): number {
  let coveredUntil = -Infinity;
  let seconds = 0;
  for (const { start, end } of labels.toSorted((a, b) => a.start - b.start)) {
    seconds += Math.max(0, end - Math.max(start, coveredUntil));
    coveredUntil = Math.max(coveredUntil, end);
  }
  return seconds;
}

export const sumLabelledSeconds = (zone: string, labels: Label[]) =>
  sumCoveredSeconds(labels.filter((label) => label.zone === zone));

/** Returns the seconds that `unsentLabels`, with their undo entries, will add to the server's total for `zone`. */
export function sumUnsentSeconds(zone: string, createdLabels: Label[], unsentLabels: Label[]): number {
  const unsentIds = new Set(unsentLabels.filter(({ undone }) => !undone).map(({ client_id }) => client_id));
  const storedLabels = [...createdLabels, ...unsentLabels].filter(({ client_id }) => !unsentIds.has(client_id));
  return sumLabelledSeconds(zone, createdLabels) - sumLabelledSeconds(zone, storedLabels);
}
