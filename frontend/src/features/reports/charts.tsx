import type { CSSProperties } from "react";
import { Card, Table } from "../../ui";
import { formatDay, WEEKDAYS } from "./dates";
import { formatFraction, type Report } from "./metrics";

const MAX_DAILY_BARS = 93;
const MAX_AXIS_LABELS = 7;
const HOURS = [...Array(24).keys()];

/** Returns the smallest round axis maximum that covers `fractions`, so that low utilisation stays readable. */
export const getScaleMax = (fractions: (number | null)[]) =>
  [0.02, 0.1, 0.2, 0.4, 0.6, 0.8].find((scaleMax) => fractions.every((fraction) => (fraction ?? 0) <= scaleMax)) ?? 1;

export function buildBars(periods: Report["days"], isMonthly: boolean) {
  return periods.map(({ date, utilisation, counted_seconds, observed_seconds }) => {
    const name = formatDay(date, isMonthly ? { month: "long", year: "numeric" } : { dateStyle: "full" });
    const observedText = `${formatFraction(Math.min(observed_seconds / counted_seconds, 1))} observed`;
    const noDataText = observed_seconds ? "observed too little" : counted_seconds ? "not observed" : "not counted";
    return {
      day: date,
      fraction: utilisation,
      unknown: counted_seconds > 0 && utilisation === null,
      label: formatDay(date, isMonthly ? { month: "short" } : { month: "short", day: "numeric" }),
      text: `${name}: ${utilisation === null ? noDataText : `${formatFraction(utilisation)} used, ${observedText}`}`,
    };
  });
}

export function DayChart({ report: { days, months } }: { report: Report }) {
  const isMonthly = days.length > MAX_DAILY_BARS;
  const bars = buildBars(isMonthly ? months : days, isMonthly);
  const scaleMax = getScaleMax(bars.map(({ fraction }) => fraction));
  const labelStride = Math.ceil(bars.length / MAX_AXIS_LABELS);
  return (
    <Card title={isMonthly ? "Utilisation by month" : "Utilisation by day"}>
      <div className="day-chart">
        <div className="day-axis" aria-hidden>
          {[scaleMax, scaleMax / 2, 0].map((fraction) => (
            <span key={fraction}>{formatFraction(fraction)}</span>
          ))}
        </div>
        <ol className={bars.length > 31 ? "dense" : undefined}>
          {bars.map(({ day, fraction, unknown, label, text }, index) => (
            <li key={day} title={text} className={unknown ? "unknown" : undefined}>
              <span className="sr-only">{text}</span>
              {fraction !== null && <span className="day-bar" style={{ height: `${(fraction / scaleMax) * 100}%` }} />}
              {index % labelStride === 0 && (
                <span className="day-label" aria-hidden>
                  {label}
                </span>
              )}
            </li>
          ))}
        </ol>
      </div>
      {bars.some(({ unknown }) => unknown) && (
        <p className="chart-key">
          <span className="swatch unknown" /> Not observed, or too little
        </p>
      )}
    </Card>
  );
}

export function WeekChart({ week }: { week: Report["week"] }) {
  const hoursWithData = HOURS.filter((hour) => week.some((day) => day[hour] != null));
  // Always include hours 8 to 17, so that the axis is stable while there is little data.
  const hours = HOURS.slice(Math.min(8, ...hoursWithData), Math.max(17, ...hoursWithData) + 1);
  const scaleMax = getScaleMax(week.flat());
  const formatHour = (hour: number) => String(hour).padStart(2, "0");
  return (
    <Card title="Utilisation by hour and weekday">
      <div className="week-chart">
        <Table label="Utilisation by hour and weekday">
          <thead>
            <tr>
              <td />
              {hours.map((hour) => (
                <th key={hour} scope="col">
                  <span className={hours.length > 14 && hour % 3 ? "sr-only" : undefined}>{formatHour(hour)}</span>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {WEEKDAYS.map((name, day) => (
              <tr key={name}>
                <th scope="row">{name}</th>
                {hours.map((hour) => {
                  const fraction = week[day]?.[hour] ?? null;
                  const text = fraction === null ? "no data" : formatFraction(fraction);
                  return (
                    <td
                      key={hour}
                      className={fraction === null ? "unknown" : "shade"}
                      style={{ "--fraction": (fraction ?? 0) / scaleMax } as CSSProperties}
                      title={`${name} ${formatHour(hour)}:00: ${text}`}
                    >
                      <span className="sr-only">{text}</span>
                    </td>
                  );
                })}
              </tr>
            ))}
          </tbody>
        </Table>
      </div>
      <ShadeLegend scaleMax={scaleMax} unknownLabel="No data" />
    </Card>
  );
}

export function ShadeLegend({ scaleMax, unknownLabel }: { scaleMax: number; unknownLabel: string }) {
  return (
    <p className="chart-key">
      0% <span className="swatch ramp" /> {formatFraction(scaleMax)}
      <span className="swatch unknown" /> {unknownLabel}
    </p>
  );
}
