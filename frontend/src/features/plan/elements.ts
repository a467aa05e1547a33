import type { Schemas } from "../../api/client";
import type { Plan } from "../../map/plan";

export type Room = Required<Schemas["ZoneChangeRequest"]> & { kind: "room" };
export type Door = Required<Schemas["DoorChangeRequest"]> & { kind: "door" };
export type Radio = Required<Schemas["RadioChangeRequest"]> & { kind: "radio" };
export type PlanElement = Room | Door | Radio;

export interface ElementsByKind {
  rooms: Room[];
  doors: Door[];
  radios: Radio[];
}

type RoomsById = ReadonlyMap<string | null, Room>;

export const ROOM_DEFAULTS = { kind: "room", floor: 0, top_floor: null, polygon: null, private: false } as const;
export const DOOR_DEFAULTS = { kind: "door", other_zone: null, position: null, floor: 0 } as const;
export const RADIO_DEFAULTS = {
  kind: "radio",
  floor: 0,
  position: null,
  height: null,
  mac: "",
  transmitter: null,
} as const;

export const getPlanElements = (plan: Plan): PlanElement[] => [
  ...plan.zones.map((zone) => ({ ...ROOM_DEFAULTS, ...zone })),
  ...plan.doors.map((door) => ({ ...DOOR_DEFAULTS, ...door })),
  ...plan.radios.map((radio) => ({ ...RADIO_DEFAULTS, ...radio })),
];

export const groupByKind = (elements: PlanElement[]): ElementsByKind => ({
  rooms: elements.filter((element) => element.kind === "room"),
  doors: elements.filter((element) => element.kind === "door"),
  radios: elements.filter((element) => element.kind === "radio"),
});

export const isRoomOnLevel = (level: number, { floor, top_floor }: Room) =>
  floor <= level && level <= (top_floor ?? floor);

/** Returns `door.floor` if its rooms reach that level, and otherwise the lowest level that they share. */
export function getDoorLevel(door: Door, rooms: RoomsById): number {
  const doorRooms = [door.zone, door.other_zone].flatMap((id) => rooms.get(id) ?? []);
  if (doorRooms.every((room) => isRoomOnLevel(door.floor, room))) return door.floor;
  return Math.max(...doorRooms.map(({ floor }) => floor));
}

export function isElementOnLevel(level: number, element: PlanElement, rooms: RoomsById): boolean {
  if (element.kind === "room") return isRoomOnLevel(level, element);
  return level === (element.kind === "door" ? getDoorLevel(element, rooms) : element.floor);
}

export function getElementName(element: PlanElement, rooms: RoomsById): string {
  if (element.kind !== "door") return element.name || "Unnamed";
  const [zoneName, otherZoneName] = [element.zone, element.other_zone].map((id) => rooms.get(id)?.name);
  return element.other_zone ? `${zoneName} – ${otherZoneName}` : `Entrance to ${zoneName}`;
}

export const isNameTaken = (name: string, existing: { name: string }[]) =>
  existing.some((other) => other.name.trim().toLowerCase() === name.trim().toLowerCase());

export function generateUniqueName(prefix: string, existing: { name: string }[]): string {
  let suffix = 1;
  while (isNameTaken(`${prefix} ${suffix}`, existing)) suffix++;
  return `${prefix} ${suffix}`;
}
