import { Lock } from "lucide-react";
import { memo } from "react";
import { getSeriesColour, usePalette } from "../../map/palette";
import type { Plan } from "../../map/plan";
import { Badge, formatCount, formatFloorTitle } from "../../ui";
import type { Estimate, RoomState, Scene } from "./scene";

export function RoomList({ plan: { floors, zones }, scene }: { plan: Plan; scene: Scene }) {
  const occupants = Map.groupBy(scene.occupants, ({ zone_id }) => zone_id);
  const floorTitles = new Map(floors.length > 1 ? floors.map((floor) => [floor.level, formatFloorTitle(floor)]) : []);
  return (
    <ul className="list rooms" aria-label="Rooms" tabIndex={0}>
      {zones.map((zone) => (
        <RoomRow
          key={zone.id}
          zone={zone}
          floor={floorTitles.get(zone.floor ?? 0)}
          state={scene.getRoomState(zone.id)}
          peopleCount={scene.getPeopleCount(zone.id)}
          occupants={occupants.get(zone.id)}
        />
      ))}
    </ul>
  );
}

interface RoomRowProps {
  zone: Plan["zones"][number];
  floor?: string;
  state: RoomState;
  peopleCount?: number;
  occupants?: Estimate[];
}

const RoomRow = memo(function Room({ zone, floor, state, peopleCount, occupants }: RoomRowProps) {
  const palette = usePalette();
  return (
    <li>
      <span className="grow">
        {zone.name} {zone.private && <Lock className="muted inline" role="img" aria-label="Private" />}{" "}
        {floor && <span className="muted small nowrap">{floor}</span>}
      </span>
      {state === "occupied" && (
        <>
          {!!peopleCount && <span className="muted small">{formatCount(peopleCount, "person", "people")}</span>}
          <Badge tone="good" dot>
            Occupied
          </Badge>
        </>
      )}
      {state === "vacant" && <span className="muted small">Empty</span>}
      {state === "unknown" && <Badge>Unknown</Badge>}
      {occupants?.map(
        ({ state, person, x, y, radius }) =>
          x != null &&
          y != null && (
            <span key={person} className="position-readout muted small">
              <i className="key dot" style={{ background: getSeriesColour(palette, person ?? 0) }} />
              {state === "moving" ? "Moving" : "Still"} at {x.toFixed(1)}, {y.toFixed(1)} ± {radius?.toFixed(1)} m
            </span>
          ),
      )}
    </li>
  );
});
