import { Checkbox } from "../../ui";
import { WEEKDAYS } from "./dates";
import "./reports.css";

/** Submits each checked ISO weekday (Monday is 1) under the name `day`. */
export function WeekdaysField({ days = [] }: { days?: number[] | null }) {
  return (
    <fieldset>
      <legend>Days</legend>
      <div className="row weekdays">
        {WEEKDAYS.map((day, index) => (
          <Checkbox key={day} label={day} name="day" value={index + 1} defaultChecked={days?.includes(index + 1)} />
        ))}
      </div>
    </fieldset>
  );
}
