import type { ReactNode } from "react";
import type { Plan } from "../../map/plan";
import { formatDuration, Notice } from "../../ui";
import type { LiveMessage } from "./scene";

/** The delay is about 1 s on a healthy site, and up to 3 s while a receiver is silent. */
const MAX_NORMAL_DELAY_S = 3.5;

export function LatenessNotice({ plan, message, action }: { plan: Plan; message: LiveMessage; action: ReactNode }) {
  const lateness = new Map(message.late_radios.map(({ radio, seconds }) => [radio, seconds]));
  const names = plan.radios.filter(({ id }) => lateness.has(id)).map(({ name }) => name);
  const delay = message.delay ?? 0;
  if (names.length === 0 && delay <= MAX_NORMAL_DELAY_S) return null;
  return (
    <Notice tone="warn" title="The signal arrives late" action={action}>
      {names.length > 0
        ? `The map waits up to ${Math.max(...lateness.values()).toFixed(1)} s for ${new Intl.ListFormat("en-GB").format(names)}.`
        : `The map is about ${formatDuration(delay)} behind.`}{" "}
      The usual cause is a slow network, or a busy computer running the agent.
    </Notice>
  );
}
