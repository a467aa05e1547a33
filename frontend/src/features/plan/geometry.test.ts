import type { Coordinate } from "ol/coordinate";
import { expect, test } from "vitest";
import { createPolygon } from "../../map/shapes";
import { createRectangle, findDoorPlacement, simplifyPolygon, snapPoint, splitRoom } from "./geometry";
import { ROOM_DEFAULTS } from "./elements";

const createRoom = (id: string, from: Coordinate, to: Coordinate) => ({
  ...ROOM_DEFAULTS,
  id,
  name: id,
  polygon: createRectangle(from, to),
});

// A wall 40 cm thick lies between them.
const rooms = [createRoom("hall", [0, 0], [4, 3]), createRoom("den", [4.4, 0], [8, 3])];

test("snapPoint prefers a vertex to a wall, and ignores both beyond the tolerance", () => {
  expect(snapPoint([3.9, 2.95], rooms, [], 0.2)).toEqual([4, 3]);
  expect(snapPoint([2, 3.1], rooms, [], 0.2)).toEqual([2, 3]);
  expect(snapPoint([2, 1.5], rooms, [], 0.2)).toEqual([2, 1.5]);
});

test("findDoorPlacement connects rooms across a thick wall, or leads outside", () => {
  expect(findDoorPlacement([3.9, 1], rooms, 0.1)).toEqual({ zone: "hall", other_zone: "den", position: [4, 1] });
  expect(findDoorPlacement([6, -0.1], rooms, 0.1)).toEqual({ zone: "den", other_zone: null, position: [6, 0] });
  expect(findDoorPlacement([2, 1.5], rooms, 0.1)).toBeUndefined();
});

test("simplifyPolygon drops duplicate and collinear vertices for any start index", () => {
  const vertices = createRectangle([0, 0], [4, 3]);
  const redundantVertices = vertices.toSpliced(1, 0, [2, 0], [4, 0]);
  for (const startIndex of redundantVertices.keys()) {
    expect(
      simplifyPolygon([...redundantVertices.slice(startIndex), ...redundantVertices.slice(0, startIndex)]).sort(),
    ).toEqual(vertices.toSorted());
  }
});

test("splitRoom cuts one arm of a concave room from wall to wall", () => {
  const polygon = "0,0 6,0 6,5 4,5 4,2 2,2 2,5 0,5".split(" ").map((pair) => pair.split(",").map(Number));
  const room = { ...createRoom("u", [0, 0], [1, 1]), polygon };
  const split = splitRoom([0.5, 3], [1.5, 3], [room]);
  expect(split?.smallerPolygon.toSorted()).toEqual(createRectangle([0, 3], [2, 5]).toSorted());
  expect(splitRoom([7, 0], [7, 5], [room])).toBeUndefined();

  // Every line through an interior grid point, including those through corners and along walls.
  for (const [x = 0, y = 0] of [
    [1, 1],
    [1, 2],
    [2, 1],
    [3, 1],
    [5, 2],
    [5, 4],
  ])
    for (const [dx = 0, dy = 0] of [
      [1, 0],
      [0, 1],
      [1, 1],
      [1, -1],
      [3, 1],
      [-1, 2],
    ]) {
      const parts = splitRoom([x - dx, y - dy], [x + dx, y + dy], [room]);
      const [larger = 0, smaller = 0] = [parts?.room.polygon, parts?.smallerPolygon].map((part) =>
        createPolygon(part ?? []).getArea(),
      );
      expect(larger + smaller).toBeCloseTo(24, 1);
      expect(larger).toBeGreaterThanOrEqual(smaller);
    }
});
