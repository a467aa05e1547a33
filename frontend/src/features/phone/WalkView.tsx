import { Check, DoorClosed } from "lucide-react";
import { Button, formatDuration, formatFloorTitle, Progress } from "../../ui";
import { Meter } from "../labelling/sessions";
import { Countdown } from "./Countdown";
import { useTimedLabel } from "./hooks";
import { sumLabelledSeconds, sumUnsentSeconds } from "./labelledTime";
import type { LabellingProps } from "./types";

const TAP_DURATION_S = 1;
const ROUNDING_TOLERANCE_S = 0.001;
const EMPTY_START_DELAY_S = 5;

export function WalkView({
  connection,
  coverage,
  createdLabels,
  unsentLabels,
  onAddLabel,
  isCheck,
}: LabellingProps & { isCheck: boolean }) {
  const emptyLabel = useTimedLabel(connection, (start, end) => onAddLabel({ kind: "empty", start, end }));
  if (emptyLabel.interval)
    return (
      <Countdown
        connection={connection}
        interval={emptyLabel.interval}
        title="Stay outside"
        onCancel={emptyLabel.cancel}
      />
    );

  function handleTap(zone: string) {
    const start = connection.getServerTime();
    onAddLabel({ kind: "room", zone, start, end: start + TAP_DURATION_S });
  }

  const floorNames = new Map(coverage.rooms.map(({ floor, floor_name }) => [floor, floor_name]));
  const levels = [...floorNames.keys()].sort((a, b) => a - b);
  return (
    <>
      {!isCheck && (
        <Meter
          label="Walked in all"
          text={`${formatDuration(coverage.walk_seconds)} of ${formatDuration(coverage.walk_target)}`}
          fraction={coverage.walk_seconds / coverage.walk_target}
        />
      )}
      <p className="muted">Keep walking, into the corners too. Tap the room that you are in, away from its doors.</p>
      {levels.map((level) => (
        <section key={level} className="stack tight">
          {levels.length > 1 && <h3>{formatFloorTitle({ level, name: floorNames.get(level) })}</h3>}
          <div className="room-buttons">
            {coverage.rooms
              .filter(({ floor }) => floor === level)
              .map(({ zone, name, seconds: storedSeconds }) => {
                // A check walk does not count towards the site's coverage, so only its own labels are summed.
                const seconds = Math.floor(
                  ROUNDING_TOLERANCE_S +
                    (isCheck
                      ? sumLabelledSeconds(zone, createdLabels)
                      : storedSeconds + sumUnsentSeconds(zone, createdLabels, unsentLabels)),
                );
                const isCovered = seconds >= coverage.room_target;
                return (
                  <div key={zone} className={createdLabels.at(-1)?.zone === zone ? "latest" : undefined}>
                    <button type="button" aria-describedby={`count-${zone}`} onClick={() => handleTap(zone)}>
                      {name}
                    </button>
                    <span id={`count-${zone}`} className="row muted small">
                      {isCovered ? "Covered" : `${seconds} of ${coverage.room_target}`}
                      {isCovered && <Check />}
                    </span>
                    <Progress
                      label={`Coverage of ${name}`}
                      value={seconds / coverage.room_target}
                      tone={isCovered ? "good" : undefined}
                    />
                  </div>
                );
              })}
          </div>
        </section>
      ))}
      <div className="stack tight">
        <Button
          size="large"
          icon={DoorClosed}
          onClick={() => emptyLabel.begin(EMPTY_START_DELAY_S, coverage.empty_target)}
        >
          Nobody is in
        </Button>
        <p className="muted small">Go outside, close the door, tap this and step away.</p>
      </div>
    </>
  );
}
