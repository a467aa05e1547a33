import { pickChanges } from "../../ui";
import { groupByKind, type PlanElement } from "./elements";
import { reconnectDoor } from "./geometry";

/**
 * By element ID: the edited fields of a stored element, all fields of a new one, or null for a deletion. They overlay
 * the stored plan, which may change concurrently.
 */
export type Changes = ReadonlyMap<string, Partial<PlanElement> | null>;

const GEOMETRY_FIELDS = ["polygon", "position", "floor", "top_floor"];

export function applyChanges(storedElements: PlanElement[], changes: Changes): PlanElement[] {
  const elements = new Map(storedElements.map((element) => [element.id, element]));
  for (const [id, fields] of changes) {
    const element: Partial<PlanElement> = Object.assign({}, elements.get(id), fields);
    // Without a `kind`, the fields belong to an element that was deleted concurrently.
    if (fields && element.kind) elements.set(id, element as PlanElement);
    else elements.delete(id);
  }
  return [...elements.values()];
}

function addEdits(storedElements: PlanElement[], changes: Changes, editedElements: PlanElement[]): Changes {
  const elements = new Map(applyChanges(storedElements, changes).map((element) => [element.id, element]));
  const edits = editedElements.map((element) => {
    const fields = { ...changes.get(element.id), ...pickChanges(elements.get(element.id), element) };
    return [element.id, fields as Partial<PlanElement>] as const;
  });
  return new Map([...changes, ...edits]);
}

/** Adds `editedElements` to `changes`. After a change of geometry, doors follow the rooms at their position. */
export function upsertElements(
  storedElements: PlanElement[],
  changes: Changes,
  editedElements: PlanElement[],
): Changes {
  const nextChanges = addEdits(storedElements, changes, editedElements);
  const changesGeometry = editedElements.some(({ id, kind }) => {
    const fields = pickChanges(changes.get(id) ?? undefined, nextChanges.get(id) ?? {});
    return kind !== "radio" && GEOMETRY_FIELDS.some((field) => field in fields);
  });
  if (!changesGeometry) return nextChanges;
  const { rooms, doors } = groupByKind(applyChanges(storedElements, nextChanges));
  const roomsById = new Map(rooms.map((room) => [room.id, room]));
  const reconnectedDoors = doors
    .map((door) => reconnectDoor(door, roomsById))
    .filter((door, index) => door !== doors[index]);
  return addEdits(storedElements, nextChanges, reconnectedDoors);
}
