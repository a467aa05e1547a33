import {
  DoorOpen,
  Footprints,
  MousePointer2,
  Pentagon,
  RadioReceiver,
  Router,
  Scissors,
  Square,
  Waypoints,
} from "lucide-react";
import { distance, type Coordinate } from "ol/coordinate";
import { useState } from "react";
import { v4 as generateUuid } from "uuid";
import { RADIO_TITLES } from "../../map/radios";
import { showToast } from "../../ui";
import {
  createRectangle,
  findDoorPlacement,
  findElementAt,
  roundToMillimetres,
  simplifyPolygon,
  snapPoint,
  splitRoom,
} from "./geometry";
import {
  DOOR_DEFAULTS,
  generateUniqueName,
  groupByKind,
  isElementOnLevel,
  RADIO_DEFAULTS,
  type PlanElement,
  type Radio,
  type Room,
} from "./elements";
import type { Draft } from "./useDraft";

export const TOOLBAR = [
  { name: "select", label: "Select", icon: MousePointer2 },
  { name: "rectangle", label: "Room", icon: Square },
  { name: "outline", label: "Any shape", icon: Pentagon },
  { name: "stairs", label: "Stairs", icon: Footprints },
  { name: "split", label: "Split", icon: Scissors },
  { name: "door", label: "Door", icon: DoorOpen },
  { name: "transmitter", label: "Access point", icon: Router },
  { name: "receiver", label: "Receiver", icon: RadioReceiver },
  { name: "transceiver", label: "Mesh node", icon: Waypoints },
] as const;

export type ToolName = (typeof TOOLBAR)[number]["name"] | "scale" | "slide";

/** The points collected by a tool whose action needs a dialog or a request to complete. */
export interface ToolResult {
  tool: "room" | "stairs" | "scale" | "slide";
  points: Coordinate[];
  /** Set if `points` were split off a room: that room with its remaining polygon. */
  splitRoom?: Room;
}

export const NO_WALL_MESSAGE = "A door belongs in a wall. Trace the rooms first, then click on a wall.";

export type Tools = ReturnType<typeof useTools>;

/** State and click handling of the active tool. `toleranceM` is the hit tolerance for snapping and selection. */
export function useTools(draft: Draft, level: number, onComplete: (result: ToolResult) => void) {
  const [{ name, targetId, points }, setState] = useState({
    name: "select" as ToolName,
    targetId: undefined as string | undefined,
    points: [] as Coordinate[],
  });
  const [selectedId, selectElement] = useState<string>();
  const levelElements = draft.elements.filter((element) => isElementOnLevel(level, element, draft.roomsById));
  const rooms = groupByKind(levelElements).rooms.filter(({ id }) => id !== targetId);
  // Agents register receivers without a position, so position those before creating a new one.
  const target = draft.elements.find((element) =>
    targetId ? element.id === targetId : element.kind === "radio" && element.role === name && !element.position,
  );

  function activateTool(tool: ToolName, element?: PlanElement) {
    setState({ name: tool, targetId: element?.id, points: [] });
    selectElement(element?.id);
  }
  const setPoints = (nextPoints: Coordinate[]) => setState({ name, targetId, points: nextPoints });

  function snapForTool(point: Coordinate, toleranceM: number): Coordinate {
    if (name === "door") return findDoorPlacement(point, rooms, toleranceM)?.position ?? point;
    if (name === "outline" || name === "split") return snapPoint(point, rooms, points, toleranceM);
    if (name === "rectangle" || name === "stairs" || name === "slide") return snapPoint(point, rooms, [], toleranceM);
    return name === "scale" ? snapPoint(point, [], points, toleranceM / 2) : roundToMillimetres(point);
  }

  function finishOutline(vertices: Coordinate[]) {
    const polygon = simplifyPolygon(vertices);
    if (polygon.length < 3) return showToast("A room needs three corners that are not in a line.", "bad");
    if (target?.kind === "room") {
      draft.upsert({ ...target, polygon });
      return activateTool("select", target);
    }
    setPoints([]);
    onComplete({ tool: name === "stairs" ? "stairs" : "room", points: polygon });
  }

  function finishSplit(start: Coordinate, end: Coordinate) {
    const split = splitRoom(start, end, rooms);
    setPoints([]);
    if (split) onComplete({ tool: "room", points: split.smallerPolygon, splitRoom: split.room });
    else showToast("That line does not cross a room. Click on one wall, then on the wall opposite.", "bad");
  }

  function placeRadio(role: Radio["role"], position: Coordinate) {
    const newRadio = {
      ...RADIO_DEFAULTS,
      id: generateUuid(),
      role,
      name: generateUniqueName(RADIO_TITLES[role], draft.radios),
    };
    const radio = { ...(target?.kind === "radio" ? target : newRadio), floor: level, position };
    draft.upsert(radio);
    if (targetId) activateTool("select", radio);
    else selectElement(radio.id);
  }

  function placeDoor(point: Coordinate, toleranceM: number) {
    const placement = findDoorPlacement(point, rooms, toleranceM);
    if (!placement) return showToast(NO_WALL_MESSAGE, "bad");
    const door = { ...DOOR_DEFAULTS, ...placement, floor: level, id: targetId ?? generateUuid() };
    draft.upsert(door);
    if (targetId) activateTool("select", door);
    else selectElement(door.id);
  }

  function handleClick(clickPoint: Coordinate, toleranceM: number) {
    const point = snapForTool(clickPoint, toleranceM);
    const [first, last] = [points[0], points.at(-1)];
    if (name === "select") return selectElement(findElementAt(clickPoint, levelElements, toleranceM)?.id);
    if (name === "door") return placeDoor(clickPoint, toleranceM);
    if (name === "transmitter" || name === "receiver" || name === "transceiver") return placeRadio(name, point);
    if (!first) return setPoints([point]);
    if (name === "outline") {
      const closesPolygon = [first, last].some((vertex) => vertex && distance(vertex, point) === 0);
      if (!closesPolygon) setPoints([...points, point]);
      else if (points.length > 2) finishOutline(points);
    } else if (distance(first, point) > 0) {
      if (name === "rectangle" || name === "stairs") return finishOutline(createRectangle(first, point));
      if (name === "split") return finishSplit(first, point);
      activateTool("select");
      onComplete({ tool: name, points: [first, point] });
    }
  }

  return {
    name,
    points,
    target,
    levelElements,
    selected: draft.elements.find(({ id }) => id === selectedId),
    activateTool,
    selectElement,
    snapForTool,
    handleClick,
    finish: () => finishOutline(points),
    removeLastPoint: () => setPoints(points.slice(0, -1)),
    cancel: () => (points.length ? setPoints([]) : activateTool("select")),
  };
}

export function getToolHint({ name, points, target, selected }: Tools): string {
  const hasPoints = points.length > 0;
  switch (name) {
    case "select":
      if (selected?.kind === "room") return "Drag a corner to move it, or a wall to add one.";
      return "Click a room to reshape it. Drag doors and radios to move them.";
    case "rectangle":
    case "stairs":
      return hasPoints ? "Click the opposite corner." : `Click one corner of the ${name === "stairs" ? name : "room"}.`;
    case "outline":
      return points.length > 2 ? "Click the next corner, or the first to finish." : "Click each corner in turn.";
    case "split":
      return hasPoints ? "Click where the new wall ends." : "Split a room: click where the new wall starts.";
    case "door":
      return "Click each door. One in an outer wall is an entrance.";
    case "scale":
      return hasPoints ? "Click its other end." : "Set the scale: click one end of a wall whose length you know.";
    case "slide":
      return hasPoints ? "Click where that spot belongs." : "Click a spot on the picture, such as a corner.";
    default:
      if (target?.kind === "radio") return `Click where “${target.name}” is.`;
      return `Click where the ${RADIO_TITLES[name].toLowerCase()} is.`;
  }
}
