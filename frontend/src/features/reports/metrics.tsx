import type { Schemas } from "../../api/client";
import { formatDuration, formatPercent } from "../../ui";
import "./reports.css";

export type Report = Schemas["UseReport"];
export type UsageMetrics = Schemas["Figures"];

const NO_VALUE = "–";

/** Formats `fraction` as a percentage, without rounding a small value to 0% or a large one to 100%. */
export function formatFraction(fraction: number | null) {
  if (fraction && fraction < 0.005) return "<1%";
  return fraction && fraction >= 0.995 && fraction < 1 ? ">99%" : formatPercent(fraction);
}

export function formatTimeUsed({ observed_seconds, used_seconds }: UsageMetrics) {
  if (!observed_seconds) return NO_VALUE;
  return formatDuration(used_seconds < 36_000 ? used_seconds : Math.round(used_seconds / 3600) * 3600);
}

export const formatVisits = (figures: UsageMetrics) =>
  figures.observed_seconds ? figures.visits.toLocaleString() : NO_VALUE;

export const formatDwell = ({ dwell_seconds }: UsageMetrics) =>
  dwell_seconds === null ? NO_VALUE : formatDuration(dwell_seconds);

export function FractionBar({ fraction, isMuted }: { fraction: number | null; isMuted?: boolean }) {
  return (
    <span className={isMuted ? "fraction-bar is-muted" : "fraction-bar"}>
      <span className="fraction-track">
        <span style={{ width: `${(fraction ?? 0) * 100}%` }} />
      </span>
      <span className="number">{formatFraction(fraction)}</span>
    </span>
  );
}

export const METRIC_DEFINITIONS: {
  name: string;
  description: string;
  hint: string;
  format: (report: Report) => string;
}[] = [
  {
    name: "Utilisation",
    hint: "of observed time",
    description:
      "Time used, as a share of the time observed. One person and ten count the same: it is no headcount. There is none where rooms could mostly not be told.",
    format: ({ figures }) => formatFraction(figures.utilisation),
  },
  {
    name: "Time used",
    hint: "with someone in",
    description: "Time in which at least one person was in a room, moving or still. Several rooms add up.",
    format: ({ figures }) => formatTimeUsed(figures),
  },
  {
    name: "Visits",
    hint: "of 10 s or more",
    description:
      "Stretches of use that last 10 seconds or more. A pause of up to 30 seconds does not end one, and a meeting is one visit, however many attend.",
    format: ({ figures }) => formatVisits(figures),
  },
  {
    name: "Dwell",
    hint: "average visit",
    description: "The average length of a visit.",
    format: ({ figures }) => formatDwell(figures),
  },
  {
    name: "Observed",
    hint: "of the period",
    description:
      "The share of the period in which a room was known to be used or empty, since it was added. The rest is unknown, and is never counted as empty. Rooms observed for less than 70% are not ranked.",
    format: ({ figures }) => formatFraction(figures.observed_share),
  },
  {
    name: "Sensor uptime",
    hint: "since sensing began",
    description:
      "The share of the period in which the radios delivered a usable signal, from the day sensing began. Pauses are left out.",
    format: ({ uptime }) => formatFraction(uptime),
  },
];

export function MetricGlossary() {
  return (
    <dl className="metric-glossary">
      {METRIC_DEFINITIONS.map(({ name, description }) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd className="muted small">{description}</dd>
        </div>
      ))}
    </dl>
  );
}
