import Point from "ol/geom/Point";
import { Circle, Stroke, Style } from "ol/style";
import { useDebounce } from "use-debounce";
import type { Schemas } from "../../api/client";
import { INPUT_DEBOUNCE_MS } from "../../api/queries";
import {
  computeExtent,
  createFeature,
  FeatureLayer,
  ImageLayer,
  LabelLayer,
  Z_INDEX,
  ZoneLayer,
} from "../../map/layers";
import { MapView } from "../../map/MapView";
import { usePalette } from "../../map/palette";
import { getFloorplanExtent } from "../../map/PlanMap";
import { createPolygon } from "../../map/shapes";
import { Button, formatFloorTitle } from "../../ui";
import { groupByKind, isElementOnLevel } from "./elements";
import { DrawInteraction } from "./DrawInteraction";
import { ModifyInteraction } from "./ModifyInteraction";
import { getToolHint, type Tools } from "./tools";
import type { Draft } from "./useDraft";

const INVALID_ZONE_FILL = "rgba(220, 60, 50, 0.2)";

interface EditorMapProps {
  draft: Draft;
  tools: Tools;
  floor: Schemas["Floor"];
  /** The view is fitted to the floor whenever this value changes. */
  fitKey: string;
}

export function EditorMap({ draft, tools, floor, fitKey }: EditorMapProps) {
  const palette = usePalette();
  const floorplan = floor.floorplan;
  const { rooms, radios } = groupByKind(tools.levelElements);
  // Debounced: laying out hundreds of labels on every keystroke is too slow.
  const [debouncedElements] = useDebounce(draft.elements, INPUT_DEBOUNCE_MS);
  const labelledElements = debouncedElements
    .filter((element) => element.kind !== "door")
    .filter((element) => isElementOnLevel(floor.level, element, draft.roomsById));
  const problems = draft.problems.filter(({ zones }) => rooms.some(({ id }) => zones.includes(id)));
  const invalidZoneIds = new Set(problems.flatMap(({ zones }) => zones));

  const problemStyle = new Style({
    image: new Circle({ radius: 14, stroke: new Stroke({ color: palette.bad, width: 3 }) }),
  });
  const problemMarkers = problems.flatMap(({ position }) =>
    position ? createFeature(new Point(position), problemStyle) : [],
  );
  const outlineStyle = new Style({ stroke: new Stroke({ color: palette.unknown, width: 1.5, lineDash: [5, 5] }) });
  const adjacentFloorRooms = draft.rooms.filter((room) => room.floor === floor.level - Math.sign(floor.level));
  const adjacentFloorOutlines = floor.level
    ? adjacentFloorRooms.flatMap(({ polygon }) => (polygon ? createFeature(createPolygon(polygon), outlineStyle) : []))
    : [];

  return (
    <div className="editor-map">
      <div className="editor-hint">
        <span className="grow" role="status">
          {getToolHint(tools)}
        </span>
        {tools.name === "outline" && tools.points.length > 2 && (
          <Button size="small" variant="primary" onClick={tools.finish}>
            Finish
          </Button>
        )}
        {tools.name !== "select" && (
          <Button size="small" variant="quiet" onClick={tools.cancel}>
            {tools.points.length ? "Cancel" : "Done"}
          </Button>
        )}
      </div>
      <MapView
        tall
        label={`Plan: ${formatFloorTitle(floor)}. With a tool, arrow keys move the cross and Enter clicks.`}
        extent={computeExtent(
          [...rooms, ...radios, ...adjacentFloorRooms],
          floorplan ? getFloorplanExtent(floorplan) : undefined,
        )}
        fitKey={fitKey}
      >
        {floorplan && <ImageLayer url={floorplan.url} extent={getFloorplanExtent(floorplan)} opacity={0.9} />}
        <FeatureLayer features={adjacentFloorOutlines} zIndex={Z_INDEX.zones - 1} />
        <ZoneLayer
          zones={rooms
            .filter((room) => room !== tools.selected)
            .map((room) => ({
              polygon: room.polygon,
              fill: invalidZoneIds.has(room.id) ? INVALID_ZONE_FILL : undefined,
            }))}
        />
        <ModifyInteraction draft={draft} tools={tools} level={floor.level} />
        <LabelLayer objects={labelledElements} />
        <FeatureLayer features={problemMarkers} zIndex={Z_INDEX.people} />
        <DrawInteraction tools={tools} />
      </MapView>
    </div>
  );
}
