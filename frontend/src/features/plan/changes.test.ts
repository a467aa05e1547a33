import { expect, test } from "vitest";
import { applyChanges, upsertElements } from "./changes";
import { DOOR_DEFAULTS, groupByKind, ROOM_DEFAULTS, type PlanElement } from "./elements";
import { createRectangle } from "./geometry";

const hall = { ...ROOM_DEFAULTS, id: "hall", name: "Hall", polygon: createRectangle([0, 0], [8, 2]) };

const getDoorsAfter = (stored: PlanElement[], edited: PlanElement[]) =>
  groupByKind(applyChanges(stored, upsertElements(stored, new Map(), edited))).doors;

test("an edit keeps concurrent changes to other fields, and does not restore a deleted room", () => {
  const changes = upsertElements([hall], new Map(), [{ ...hall, name: "Lobby" }]);
  expect(applyChanges([{ ...hall, private: true }], changes)).toEqual([{ ...hall, name: "Lobby", private: true }]);
  expect(applyChanges([], changes)).toEqual([]);
});

test("a door on stairs joins the landing that is traced later", () => {
  const stairs = { ...hall, id: "stairs", top_floor: 1, polygon: createRectangle([8, 0], [10, 2]) };
  const door = { ...DOOR_DEFAULTS, id: "door", zone: "stairs", position: [8, 1], floor: 1 };
  expect(getDoorsAfter([hall, stairs], [door])).toEqual([door]);
  const [joinedDoor] = getDoorsAfter([hall, stairs, door], [{ ...hall, id: "landing", floor: 1 }]);
  expect([joinedDoor?.zone, joinedDoor?.other_zone].sort()).toEqual(["landing", "stairs"]);
});
