import type { Schemas } from "../../api/client";

export type LiveMessage = Schemas["Live"];
export type Estimate = LiveMessage["estimates"][number];
export type Room = LiveMessage["rooms"][number];
export type RoomState = Room["state"];

export const TRAIL_DURATION_S = 10;

export interface Person {
  id: number;
  floor: number;
  position: [number, number];
  radius: number;
  /** Earlier positions on the same floor, oldest first. */
  trail: [number, number][];
}

/** The state that the 2D and 3D maps render for one frame. */
export interface Scene {
  occupants: Estimate[];
  people: Person[];
  getRoomState: (zoneId: string) => RoomState;
  getPeopleCount: (zoneId: string) => number | undefined;
  truth?: LiveMessage["truth"];
}

const getPosition = ({ x, y }: Estimate): [number, number][] => (x == null || y == null ? [] : [[x, y]]);

/** Builds the scene for the latest frame of `recentEstimates`. A zone that is not in `rooms` is unknown. */
export function buildScene(recentEstimates: Estimate[], rooms: Room[] = []): Scene {
  const latestTime = recentEstimates.at(-1)?.time;
  const latestFrame = recentEstimates.filter(({ time }) => time === latestTime);
  const roomsById = new Map(rooms.map((room) => [room.zone_id, room]));
  const occupants = latestFrame.filter(({ state }) => state === "moving" || state === "still");
  return {
    occupants,
    people: occupants.flatMap((estimate) =>
      getPosition(estimate).map((position) => ({
        id: estimate.person ?? 0,
        floor: estimate.floor ?? 0,
        position,
        radius: estimate.radius ?? 0,
        trail: recentEstimates
          .filter(
            ({ person, floor, time }) => person === estimate.person && floor === estimate.floor && time < estimate.time,
          )
          .flatMap(getPosition),
      })),
    ),
    getRoomState: (zoneId) => roomsById.get(zoneId)?.state ?? "unknown",
    getPeopleCount: (zoneId) => roomsById.get(zoneId)?.people ?? undefined,
  };
}

/** Appends `newEstimates` and drops those older than `TRAIL_DURATION_S`, which bounds memory use. */
export function appendEstimates(recentEstimates: Estimate[], newEstimates: Estimate[]): Estimate[] {
  const first = newEstimates[0];
  const last = newEstimates.at(-1);
  if (!first || !last) return [];
  return [...recentEstimates.filter(({ time }) => time < first.time), ...newEstimates].filter(
    ({ time }) => time > last.time - TRAIL_DURATION_S,
  );
}

/**
 * Returns `level` while it is occupied, otherwise the first occupant's floor, so that the map does not flicker between
 * floors.
 */
export const selectLevel = ({ occupants }: Scene, level: number) =>
  occupants.some(({ floor }) => floor === level) ? level : (occupants[0]?.floor ?? level);
