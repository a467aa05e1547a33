import { useMutation } from "@tanstack/react-query";
import { useEffect, useMemo, useState } from "react";
import { useDebounce } from "use-debounce";
import { api, client, unwrapResponse, type Schemas } from "../../api/client";
import { INPUT_DEBOUNCE_MS, KEEP_PREVIOUS_OPTIONS } from "../../api/queries";
import type { Plan } from "../../map/plan";
import { useSitePath } from "../../shell/context";
import { applyChanges, upsertElements, type Changes } from "./changes";
import { getPlanElements, groupByKind, type PlanElement, type Room } from "./elements";

interface UndoHistory {
  steps: Changes[];
  index: number;
  /** The field edited in the last step. Consecutive edits of one field coalesce into a single undo step. */
  field?: string;
}

const PLAN_PATH = "/api/v1/sites/{site}/plan/";
const NO_CHANGES: Changes = new Map();
const EMPTY_HISTORY: UndoHistory = { steps: [], index: -1 };

/** Restores unsaved changes from sessionStorage, where they survive a reload or an expired session. */
function loadHistory(storageKey: string): UndoHistory {
  const entries: [string, Partial<PlanElement> | null][] = JSON.parse(sessionStorage.getItem(storageKey) ?? "[]");
  return entries.length ? { steps: [new Map(entries)], index: 0 } : EMPTY_HISTORY;
}

export type Draft = ReturnType<typeof useDraft>;

export function useDraft(plan: Plan) {
  const path = useSitePath();
  const storageKey = `plan-draft:${path.params.path.site}`;
  const [history, setHistory] = useState(() => loadHistory(storageKey));
  const changes = history.steps[history.index] ?? NO_CHANGES;
  useEffect(() => sessionStorage.setItem(storageKey, JSON.stringify([...changes])), [storageKey, changes]);
  const storedElements = useMemo(() => getPlanElements(plan), [plan]);
  const elements = useMemo(() => applyChanges(storedElements, changes), [storedElements, changes]);
  const elementsByKind = useMemo(() => groupByKind(elements), [elements]);
  const roomsById = useMemo(() => new Map(elementsByKind.rooms.map((room) => [room.id, room])), [elementsByKind]);
  const problems = useProblems(elementsByKind.rooms);
  const saveMutation = useMutation({
    mutationFn: async () => {
      // The API replaces whole elements, so take their unedited fields from the current plan.
      const currentPlan = await unwrapResponse(client.GET(PLAN_PATH, path));
      const changedElements = applyChanges(getPlanElements(currentPlan), changes).filter(({ id }) => changes.has(id));
      const { rooms, doors, radios } = groupByKind(changedElements);
      const removed = [...changes.keys()].filter((id) => !changes.get(id));
      await client.POST(PLAN_PATH, { ...path, body: { zones: rooms, doors, radios, removed } });
    },
  });

  const pushStep = (update: (previous: Changes) => Changes, field?: string) =>
    setHistory(({ steps, index, field: lastField }) => {
      const previousSteps = steps.slice(0, field && field === lastField ? index : index + 1);
      return { steps: [...previousSteps, update(steps[index] ?? NO_CHANGES)], index: previousSteps.length, field };
    });
  const upsert = (editedElements: PlanElement[], field?: string) =>
    pushStep((previous) => upsertElements(storedElements, previous, editedElements), field);
  const moveHistoryIndex = (delta: number) =>
    setHistory(({ steps, index }) => ({ steps, index: Math.max(-1, Math.min(steps.length - 1, index + delta)) }));

  function remove({ id }: PlanElement) {
    const doors = elementsByKind.doors.filter((door) => door.zone === id || door.other_zone === id);
    const linkedReceivers = elementsByKind.radios.filter((radio) => radio.transmitter === id);
    const deletions = [id, ...doors.map((door) => door.id)].map((deletedId) => [deletedId, null] as const);
    const unpinnedRadios = linkedReceivers.map((radio) => ({ ...radio, transmitter: null }));
    pushStep((previous) => new Map([...upsertElements(storedElements, previous, unpinnedRadios), ...deletions]));
  }

  async function save() {
    if (changes.size === 0) return setHistory(EMPTY_HISTORY);
    await saveMutation.mutateAsync();
    // Changes made while the request was in flight remain unsaved.
    setHistory((current) => (current.steps[current.index] === changes ? EMPTY_HISTORY : current));
  }

  const hasUnnamedElement = elements.some((element) => element.kind !== "door" && !element.name.trim());
  return {
    ...elementsByKind,
    elements,
    roomsById,
    problems,
    isStored: ({ id }: PlanElement) => storedElements.some((element) => element.id === id),
    isDirty: changes.size > 0,
    isSaving: saveMutation.isPending,
    canSave: !hasUnnamedElement && !problems.some(({ zones }) => zones.some((id) => changes.has(id))),
    canUndo: history.index >= 0,
    canRedo: history.index < history.steps.length - 1,
    upsert: (...editedElements: PlanElement[]) => upsert(editedElements),
    editField: (element: PlanElement, field: string) => upsert([element], `${element.id} ${field}`),
    undo: () => moveHistoryIndex(-1),
    redo: () => moveHistoryIndex(1),
    discard: () => sessionStorage.removeItem(storageKey),
    remove,
    save,
  };
}

const NO_PROBLEMS: Schemas["PlanProblem"][] = [];

/** Validates `rooms` on the server, debounced, and returns the problems found. */
function useProblems(rooms: Room[]) {
  const [debouncedRooms] = useDebounce(rooms, INPUT_DEBOUNCE_MS);
  const body = { zones: debouncedRooms.filter(({ name }) => name.trim()) };
  const options = { ...KEEP_PREVIOUS_OPTIONS, gcTime: 0 };
  const { data } = api.useQuery("post", "/api/v1/sites/{site}/plan/check/", { ...useSitePath(), body }, options);
  return data ?? NO_PROBLEMS;
}
