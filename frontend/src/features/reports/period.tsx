import { useSearchParams } from "react-router";
import { Input, SegmentedControl, Select } from "../../ui";
import { addDays, getMonthRange, getToday, isDate } from "../../ui/time";

export interface Period {
  start: string;
  end: string;
  hours: "working" | "all";
}

const PRESETS = {
  today: { label: "Today", getRange: (end) => ({ start: end, end }) },
  week: { label: "Last 7 days", getRange: (end) => ({ start: addDays(end, -6), end }) },
  "30-days": { label: "Last 30 days", getRange: (end) => ({ start: addDays(end, -29), end }) },
  "this-month": { label: "This month", getRange: (end) => ({ start: getMonthRange(end).start, end }) },
  "last-month": { label: "Last month", getRange: (day) => getMonthRange(day, -1) },
  year: { label: "Last 12 months", getRange: (end) => ({ start: getMonthRange(end, -11).start, end }) },
} satisfies Record<string, { label: string; getRange: (today: string) => { start: string; end: string } }>;

/** Stores the selected period in the URL, so that a report can be bookmarked and shared. */
export function usePeriod(timeZone?: string) {
  const [searchParams, setSearchParams] = useSearchParams();
  const [start, end, presetName] = [
    searchParams.get("start"),
    searchParams.get("end"),
    searchParams.get("period") ?? "",
  ];
  const isCustom = isDate(start) && isDate(end);
  const preset = Object.hasOwn(PRESETS, presetName) ? (presetName as keyof typeof PRESETS) : "week";
  const period: Period = {
    ...(isCustom ? { start, end } : PRESETS[preset].getRange(getToday(timeZone))),
    hours: searchParams.get("hours") === "all" ? "all" : "working",
  };
  /** Returns the query string with `changes` applied. An empty value removes its parameter. */
  const buildQueryString = (changes: Record<string, string>) => {
    const nextParams = new URLSearchParams(searchParams);
    for (const [name, value] of Object.entries(changes)) {
      if (value) nextParams.set(name, value);
      else nextParams.delete(name);
    }
    return `?${nextParams}`;
  };
  const updateParams = (changes: Record<string, string>) =>
    setSearchParams(buildQueryString(changes), { replace: true });
  return { period, preset: isCustom ? "" : preset, updateParams, buildQueryString };
}

export type PeriodState = ReturnType<typeof usePeriod>;

export function PeriodPicker({ periodState: { period, preset, updateParams } }: { periodState: PeriodState }) {
  const { start, end, hours } = period;
  const renderDateField = (name: "start" | "end", label: string) => (
    <Input
      label={label}
      hideLabel
      type="date"
      defaultValue={period[name]}
      onChange={({ target: { value } }) => isDate(value) && updateParams({ [name]: value })}
    />
  );
  return (
    <div className="row no-print">
      <Select
        label="Period"
        hideLabel
        value={preset}
        onChange={({ target: { value } }) =>
          updateParams(value ? { period: value, start: "", end: "" } : { period: "", start, end })
        }
      >
        {Object.entries(PRESETS).map(([value, { label }]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
        <option value="">Choose days…</option>
      </Select>
      {!preset && (
        <div className="row">
          {renderDateField("start", "First day")}
          <span className="muted">to</span>
          {renderDateField("end", "Last day")}
        </div>
      )}
      <SegmentedControl
        label="Hours"
        value={hours}
        onChange={(value) => updateParams({ hours: value })}
        options={[
          { value: "working", label: "Working hours" },
          { value: "all", label: "All hours" },
        ]}
      />
    </div>
  );
}
