import { PencilRuler, X } from "lucide-react";
import { lazy, Suspense, useState, type ReactNode } from "react";
import { getHatchPattern, usePalette, type Palette } from "../../map/palette";
import type { Plan } from "../../map/plan";
import { FloorSwitch, PlanMap } from "../../map/PlanMap";
import { Card, EmptyState, Loading, SegmentedControl, type Tone } from "../../ui";
import { PeopleLayer } from "./PeopleLayer";
import { RoomList } from "./RoomList";
import { selectLevel, type RoomState, type Scene } from "./scene";
import "./live.css";

const Building3DView = lazy(() => import("./Building3DView"));

const VIEWS = [
  { value: "plan", label: "Plan" },
  { value: "3d", label: "3D" },
];

const getStateFill = (state: RoomState, palette: Palette) =>
  state === "unknown" ? getHatchPattern(palette.unknown) : state === "occupied" ? palette.accentSoft : undefined;

interface SceneViewProps {
  plan: Plan;
  scene: Scene;
  /** Shown in the map's corner. */
  status: ReactNode;
  live?: boolean;
  getRadioTone?: (radioId: string) => Tone | undefined;
  /** More cards, under the list of rooms. */
  children?: ReactNode;
}

export function SceneView({ plan, scene, status, live = false, getRadioTone, children }: SceneViewProps) {
  const palette = usePalette();
  const [view, setView] = useState("plan");
  // Until the user selects a floor, the map shows one that is occupied.
  const [selectedLevel, setSelectedLevel] = useState<number>();
  const [trackedLevel, setTrackedLevel] = useState(plan.zones[0]?.floor ?? 0);
  const level = selectedLevel ?? selectLevel(scene, trackedLevel);
  if (level !== trackedLevel) setTrackedLevel(level);
  const hasMultipleFloors = plan.floors.length > 1;

  return (
    <div className="with-aside">
      <div className="stack">
        {hasMultipleFloors && (
          <div className="row between">
            <SegmentedControl label="View" value={view} options={VIEWS} onChange={setView} />
            {view === "plan" && <FloorSwitch plan={plan} level={level} onChange={setSelectedLevel} />}
          </div>
        )}
        {!plan.zones.some((zone) => zone.polygon) ? (
          <Card>
            <div className="row">{status}</div>
            <EmptyState icon={PencilRuler} title="No rooms are drawn">
              Rooms are listed without a map. Trace them on the Plan page to see positions.
            </EmptyState>
          </Card>
        ) : view === "3d" ? (
          <div className="map tall">
            <Suspense fallback={<Loading />}>
              <Building3DView plan={plan} scene={scene} />
            </Suspense>
            <div className="map-overlay row">{status}</div>
          </div>
        ) : (
          <PlanMap
            tall
            plan={plan}
            level={level}
            getZoneFill={(zone) => getStateFill(scene.getRoomState(zone.id), palette)}
            getRadioTone={getRadioTone}
          >
            <PeopleLayer scene={scene} level={level} animate={live} />
            <div className="map-overlay row">{status}</div>
          </PlanMap>
        )}
        <Legend scene={scene} />
      </div>
      <div className="stack">
        <Card title="Rooms">
          <RoomList plan={plan} scene={scene} />
        </Card>
        {children}
      </div>
    </div>
  );
}

function Legend({ scene: { truth } }: { scene: Scene }) {
  return (
    <ul className="legend muted small" aria-label="Legend">
      <li>
        <i className="key occupied" /> Occupied
      </li>
      <li>
        <i className="key" /> Empty
      </li>
      <li>
        <i className="key unknown" /> Unknown
      </li>
      <li>
        <i className="key uncertainty" /> Inside the circle 9 times in 10
      </li>
      {truth && (
        <li>
          <X /> True position (simulated): {truth.x.toFixed(1)}, {truth.y.toFixed(1)}
        </li>
      )}
    </ul>
  );
}
