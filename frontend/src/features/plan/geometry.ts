import { closestOnSegment, distance, type Coordinate } from "ol/coordinate";
import { createPolygon } from "../../map/shapes";
import { getDoorLevel, isRoomOnLevel, type Door, type PlanElement, type Room } from "./elements";

// The door tolerances are those of `sites/plans/doors.py`.
const MAX_WALL_THICKNESS_M = 0.6;
const MAX_PASSAGE_LENGTH_M = 1.5;
const TIE_TOLERANCE_M = 0.01;

export const roundToMillimetres = (point: Coordinate) => point.map((value) => Math.round(value * 1000) / 1000);

const getEdges = (vertices: Coordinate[]) =>
  vertices.map((vertex, index) => [vertex, vertices[(index + 1) % vertices.length] ?? vertex]);

function findNearest<T>(items: T[], getDistance: (item: T) => number, toleranceM: number): T | undefined {
  let nearestItem: T | undefined;
  for (const item of items) {
    const itemDistance = getDistance(item);
    if (itemDistance <= toleranceM) [nearestItem, toleranceM] = [item, itemDistance];
  }
  return nearestItem;
}

function findNearestWall(point: Coordinate, rooms: Room[], toleranceM: number) {
  const walls = rooms.flatMap((room) =>
    getEdges(room.polygon ?? []).map((wall) => ({ room, wall, closestPoint: closestOnSegment(point, wall) })),
  );
  return findNearest(walls, ({ closestPoint }) => distance(closestPoint, point), toleranceM);
}

/** Snaps `point` to a vertex within `toleranceM`. Otherwise aligns each axis with `guides`, then snaps to a wall. */
export function snapPoint(point: Coordinate, rooms: Room[], guides: Coordinate[], toleranceM: number): Coordinate {
  const vertices = [...rooms.flatMap(({ polygon }) => polygon ?? []), ...guides];
  const vertex = findNearest(vertices, (candidate) => distance(candidate, point), toleranceM);
  if (vertex) return vertex;
  const alignedPoint = point.map((value, axis) => {
    const values = guides.map((guide) => guide[axis] ?? value);
    return findNearest(values, (candidate) => Math.abs(candidate - value), toleranceM) ?? value;
  });
  return roundToMillimetres(findNearestWall(alignedPoint, rooms, toleranceM)?.closestPoint ?? alignedPoint);
}

/** Removes duplicate and collinear vertices, with a tolerance of 2 mm. */
export function simplifyPolygon(vertices: Coordinate[]): Coordinate[] {
  const distinctVertices = vertices.filter(
    (vertex, index) => distance(vertex, vertices.at(index - 1) ?? vertex) > 0.002,
  );
  return distinctVertices.filter((vertex, index) => {
    const neighbours = [
      distinctVertices.at(index - 1) ?? vertex,
      distinctVertices[(index + 1) % distinctVertices.length] ?? vertex,
    ];
    return distance(vertex, closestOnSegment(vertex, neighbours)) > 0.002;
  });
}

export function createRectangle([left = 0, bottom = 0]: Coordinate, [right = 0, top = 0]: Coordinate): Coordinate[] {
  return [
    [left, bottom],
    [right, bottom],
    [right, top],
    [left, top],
  ];
}

const findRoomAt = (point: Coordinate, rooms: Room[]) =>
  rooms.findLast(({ polygon }) => polygon && createPolygon(polygon).intersectsCoordinate(point));

/** Places a door on the wall nearest to `point`. `other_zone` is the room across that wall, or null for an entrance. */
export function findDoorPlacement(
  point: Coordinate,
  rooms: Room[],
  toleranceM: number,
): Pick<Door, "zone" | "other_zone" | "position"> | undefined {
  const nearestWall = findNearestWall(point, rooms, Math.max(toleranceM, MAX_WALL_THICKNESS_M / 2));
  if (!nearestWall) return undefined;
  const [[x1 = 0, y1 = 0] = [], [x2 = 0, y2 = 0] = []] = nearestWall.wall;
  const [x = 0, y = 0] = nearestWall.closestPoint;
  const length = Math.hypot(x2 - x1, y2 - y1);
  const otherRooms = rooms.filter((room) => room !== nearestWall.room);
  const adjacentRoom = [0.05, -0.05, 0.3, -0.3, MAX_WALL_THICKNESS_M, -MAX_WALL_THICKNESS_M]
    .map((depth) => findRoomAt([x + (depth * (y1 - y2)) / length, y + (depth * (x2 - x1)) / length], otherRooms))
    .find(Boolean);
  return {
    zone: nearestWall.room.id,
    other_zone: adjacentRoom?.id ?? null,
    position: roundToMillimetres(nearestWall.closestPoint),
  };
}

/** Returns `door` joined to the rooms at its position, or `door` itself if its rooms fit. The server does the same. */
export function reconnectDoor(door: Door, roomsById: ReadonlyMap<string | null, Room>): Door {
  const { position } = door;
  const getRooms = ({ zone, other_zone }: Pick<Door, "zone" | "other_zone">) =>
    [zone, other_zone].flatMap((id) => roomsById.get(id) ?? []);
  if (!position || getRooms(door).some(({ polygon }) => !polygon)) return door;
  const floor = getDoorLevel(door, roomsById);
  const placement = findDoorPlacement(
    position,
    [...roomsById.values()].filter((room) => isRoomOnLevel(floor, room)),
    0,
  );
  if (!placement) return door;
  const getMaxDistance = (rooms: Room[]) =>
    Math.max(
      ...rooms.map((room) => distance(position, findNearestWall(position, [room], Infinity)?.closestPoint ?? position)),
    );
  const [currentRooms, foundRooms] = [getRooms(door), getRooms(placement)];
  const maxDistanceM =
    currentRooms.length > foundRooms.length ? MAX_PASSAGE_LENGTH_M : getMaxDistance(foundRooms) + TIE_TOLERANCE_M;
  if (currentRooms.length >= foundRooms.length && getMaxDistance(currentRooms) <= maxDistanceM) return door;
  return { ...door, ...placement, position, floor };
}

/** Cuts the room at the midpoint of `start` and `end` along that line, from wall to wall. It keeps the larger part. */
export function splitRoom([x1 = 0, y1 = 0]: Coordinate, [x2 = 0, y2 = 0]: Coordinate, rooms: Room[]) {
  const [x, y, dx, dy] = [(x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1];
  const room = findRoomAt([x, y], rooms);
  if (!room?.polygon) return undefined;
  const { polygon } = room;
  // A vertex on the line counts for both of its edges, so that a cut ends at the first corner that it meets.
  const crossings = getEdges(polygon).flatMap(([[ax = 0, ay = 0] = [], [bx = 0, by = 0] = []], edgeIndex) => {
    const [sideA, sideB] = [dx * (ay - y) - dy * (ax - x), dx * (by - y) - dy * (bx - x)];
    const fraction = sideA / (sideA - sideB);
    if (!(fraction >= -1e-9 && fraction <= 1 + 1e-9)) return [];
    const [px, py] = [ax + fraction * (bx - ax), ay + fraction * (by - ay)];
    return { edgeIndex, point: roundToMillimetres([px, py]), offset: (px - x) * dx + (py - y) * dy };
  });
  const [first, second] = [-1, 1]
    .flatMap(
      (sign) =>
        findNearest(
          crossings.filter(({ offset }) => offset * sign > 0),
          ({ offset }) => offset * sign,
          Infinity,
        ) ?? [],
    )
    .sort((a, b) => a.edgeIndex - b.edgeIndex);
  if (!first || !second) return undefined;
  const [smallerPolygon = [], largerPolygon = []] = [
    [first.point, ...polygon.slice(first.edgeIndex + 1, second.edgeIndex + 1), second.point],
    [...polygon.slice(0, first.edgeIndex + 1), first.point, second.point, ...polygon.slice(second.edgeIndex + 1)],
  ]
    .sort((a, b) => createPolygon(a).getArea() - createPolygon(b).getArea())
    .map(simplifyPolygon);
  return smallerPolygon.length < 3 ? undefined : { room: { ...room, polygon: largerPolygon }, smallerPolygon };
}

export function findElementAt(point: Coordinate, elements: PlanElement[], toleranceM: number): PlanElement | undefined {
  const getDistance = (element: PlanElement) =>
    element.kind !== "room" && element.position ? distance(element.position, point) : Infinity;
  const rooms = elements.filter((element) => element.kind === "room");
  return (
    findNearest(elements, getDistance, toleranceM) ??
    findRoomAt(point, rooms) ??
    findNearestWall(point, rooms, toleranceM)?.room
  );
}
