import type { Schemas } from "../../api/client";
import { Badge, formatDuration, Notice, Progress, type Tone } from "../../ui";
import "./labelling.css";

export type Coverage = Schemas["Coverage"];
export type Session = Schemas["LabelSessionReview"];

const STATUSES: Record<Session["status"], [Tone, string]> = {
  scheduled: ["info", "Scheduled"],
  open: ["info", "Recording"],
  checking: ["info", "Checking for motion"],
  finished: ["good", "Finished"],
  expired: ["good", "Ended at its last label"],
  rejected: ["bad", "Rejected"],
};

export function StatusBadge({ session }: { session: Session }) {
  const [tone, text] = session.set_aside ? (["warn", "Not used"] as const) : STATUSES[session.status];
  return (
    <Badge tone={tone} dot>
      {text}
    </Badge>
  );
}

export function SignalNotice({ signal, tone }: { signal: Coverage["signal"]; tone: Tone }) {
  if (signal.arriving && signal.warnings.length === 0) return null;
  return (
    <Notice
      tone={signal.arriving ? "warn" : tone}
      title={signal.arriving ? "A radio needs attention" : "No signal is arriving from the radios"}
    >
      {signal.warnings.length === 0 && "Labels are of no use without it. Check that the agent is running."}
      {signal.warnings.slice(0, 3).map((warning) => (
        <p key={warning}>{warning}</p>
      ))}
    </Notice>
  );
}

export function Meter({ label, text, fraction }: { label: string; text: string; fraction: number }) {
  return (
    <div className="meter">
      <span>{label}</span>
      <span className="muted number">{text}</span>
      <Progress label={label} value={Math.min(fraction, 1)} tone={fraction >= 1 ? "good" : undefined} />
    </div>
  );
}

const getDurationMeterPropsSeconds = (seconds: number, target: number) => ({
  text: seconds >= target ? formatDuration(seconds) : `${formatDuration(seconds)} of ${formatDuration(target)}`,
  fraction: seconds / target,
});

export function CoverageTotals({ coverage }: { coverage: Coverage }) {
  const coveredRoomCount = coverage.rooms.filter(({ enough }) => enough).length;
  const roomCount = coverage.rooms.length;
  return (
    <>
      {coverage.signal.receivers !== 1 && (
        <Meter label="Walked" {...getDurationMeterPropsSeconds(coverage.walk_seconds, coverage.walk_target)} />
      )}
      <Meter
        label="Rooms covered"
        text={`${coveredRoomCount} of ${roomCount}`}
        fraction={coveredRoomCount / Math.max(roomCount, 1)}
      />
      <Meter label="Left empty" {...getDurationMeterPropsSeconds(coverage.empty_seconds, coverage.empty_target)} />
    </>
  );
}
