import { expect, test } from "vitest";
import { appendEstimates, buildScene, selectLevel, TRAIL_DURATION_S, type Estimate, type Room } from "./scene";

const createEstimate = (fields: Partial<Estimate>) => ({ time: 1, state: "moving", ...fields }) as Estimate;

test("room states come from the server's rooms, regardless of the positions", () => {
  const rooms = [
    { zone_id: "hall", state: "vacant", people: null },
    { zone_id: "den", state: "occupied", people: 2 },
  ] as Room[];
  const scene = buildScene([createEstimate({ zone_id: "hall" }), createEstimate({ zone_id: "loft" })], rooms);
  expect(["hall", "den", "loft"].map(scene.getRoomState)).toEqual(["vacant", "occupied", "unknown"]);
  expect(["hall", "den", "loft"].map(scene.getPeopleCount)).toEqual([undefined, 2, undefined]);
});

test("selectLevel changes level only when the current one is unoccupied", () => {
  const createSceneWithPeople = (...floors: number[]) => buildScene(floors.map((floor) => createEstimate({ floor })));
  expect(
    [createSceneWithPeople(0, 1), createSceneWithPeople(1, 0), createSceneWithPeople(), createSceneWithPeople(2)].map(
      (scene) => selectLevel(scene, 1),
    ),
  ).toEqual([1, 1, 1, 2]);
});

test("appendEstimates keeps one trail duration and deduplicates frames", () => {
  let recentEstimates: Estimate[] = [];
  for (let time = 1; time <= 100; time++)
    recentEstimates = appendEstimates(recentEstimates, [createEstimate({ time: time - 1 }), createEstimate({ time })]);
  expect(recentEstimates.map(({ time }) => 100 - time).reverse()).toEqual([...Array(TRAIL_DURATION_S).keys()]);
});
