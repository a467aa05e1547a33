import type { Extent } from "ol/extent";
import type { ReactNode } from "react";
import type { Schemas } from "../api/client";
import { formatFloorTitle, SegmentedControl, type Tone } from "../ui";
import { computeExtent, DoorLayer, ImageLayer, LabelLayer, RadioLayer, ZoneLayer, type MapZone } from "./layers";
import { MapView } from "./MapView";
import type { Plan } from "./plan";

type Zone = Plan["zones"][number];

/** Stairs span every level from `floor` to `top_floor`. */
export const isOnLevel = ({ floor = 0, top_floor }: Zone, level: number) =>
  floor <= level && level <= (top_floor ?? floor);

export function getFloorplanExtent({
  origin: [x = 0, y = 0],
  width,
  height,
  metres_per_pixel,
}: Schemas["Floorplan"]): Extent {
  return [x, y, x + width * metres_per_pixel, y + height * metres_per_pixel];
}

interface PlanMapProps {
  plan: Plan;
  level: number;
  tall?: boolean;
  getZoneFill?: (zone: Zone) => MapZone["fill"];
  getRadioTone?: (radioId: string) => Tone | undefined;
  children?: ReactNode;
}

/** One floor of a site: its floorplan image, rooms, doors and radios. */
export function PlanMap({ plan, level, tall, getZoneFill, getRadioTone, children }: PlanMapProps) {
  const floor = plan.floors.find((candidate) => candidate.level === level);
  const floorplan = floor?.floorplan;
  const zones = plan.zones.filter((zone) => isOnLevel(zone, level));
  const radios = plan.radios.filter((radio) => radio.floor === level);
  const doors = plan.doors.filter((door) => door.floor === level);
  const hasPolygons = zones.some((zone) => zone.polygon);
  return (
    <MapView
      label={`Plan: ${formatFloorTitle(floor ?? { level })}`}
      extent={computeExtent(
        [...zones, ...radios],
        floorplan && !hasPolygons ? getFloorplanExtent(floorplan) : undefined,
      )}
      fitKey={level}
      tall={tall}
    >
      {floorplan && <ImageLayer url={floorplan.url} extent={getFloorplanExtent(floorplan)} />}
      <ZoneLayer zones={zones.map((zone) => ({ polygon: zone.polygon, fill: getZoneFill?.(zone) }))} />
      <DoorLayer doors={doors} />
      <RadioLayer radios={radios.map((radio) => ({ ...radio, tone: getRadioTone?.(radio.id) }))} />
      <LabelLayer objects={[...zones, ...radios]} />
      {children}
    </MapView>
  );
}

interface FloorSwitchProps {
  plan: Plan;
  level: number;
  onChange: (level: number) => void;
}

export function FloorSwitch({ plan, level, onChange }: FloorSwitchProps) {
  if (plan.floors.length < 2) return null;
  const options = plan.floors.map((floor) => ({ value: floor.level, label: formatFloorTitle(floor) }));
  return <SegmentedControl label="Floor" value={level} options={options} onChange={onChange} />;
}
