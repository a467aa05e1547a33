import type { Coordinate } from "ol/coordinate";
import type { FeatureLike } from "ol/Feature";
import MultiPoint from "ol/geom/MultiPoint";
import Point from "ol/geom/Point";
import type Polygon from "ol/geom/Polygon";
import Interaction from "ol/interaction/Interaction";
import Modify from "ol/interaction/Modify";
import { Circle, Fill, Stroke, Style } from "ol/style";
import { useEffect, useEffectEvent, useState } from "react";
import {
  createDoorStyle,
  createFeature,
  createRadioStyle,
  createZoneStyle,
  useVectorSource,
  Z_INDEX,
} from "../../map/layers";
import { useMap } from "../../map/MapView";
import { usePalette, type Palette } from "../../map/palette";
import { createPolygon } from "../../map/shapes";
import { showToast } from "../../ui";
import { findDoorPlacement, roundToMillimetres, simplifyPolygon, snapPoint } from "./geometry";
import { groupByKind, isElementOnLevel, type PlanElement } from "./elements";
import { createHandleStyle, getHitTolerance } from "./DrawInteraction";
import { NO_WALL_MESSAGE, type Tools } from "./tools";
import type { Draft } from "./useDraft";

const getVertices = (feature: FeatureLike) =>
  (feature.getGeometry() as Polygon).getCoordinates()[0]?.slice(0, -1) ?? [];

/** Renders the draggable elements: the selected room, and the doors and radios on `level`. */
export function ModifyInteraction({ draft, tools, level }: { draft: Draft; tools: Tools; level: number }) {
  const map = useMap();
  const palette = usePalette();
  const source = useVectorSource(Z_INDEX.radios);
  const [dragCount, setDragCount] = useState(0); // forces a redraw after a rejected drag
  const { elements, roomsById } = draft;
  const { selected } = tools;
  const { rooms } = groupByKind(tools.levelElements);
  const isDragEnabled = tools.name === "select";

  useEffect(() => {
    source.clear();
    const draggableElements = elements.filter(
      (element) => (element.kind !== "room" || element === selected) && isElementOnLevel(level, element, roomsById),
    );
    source.addFeatures(
      draggableElements.flatMap((element) => createElementFeatures(element, element === selected, palette)),
    );
  }, [source, elements, roomsById, selected, level, palette, dragCount]);

  function getChangedElements(feature: FeatureLike): PlanElement[] {
    const element: PlanElement = feature.get("element");
    if (element.kind === "room") {
      const polygon = simplifyPolygon(getVertices(feature).map(roundToMillimetres));
      return polygon.length < 3 || String(polygon) === String(element.polygon) ? [] : [{ ...element, polygon }];
    }
    const position = roundToMillimetres((feature.getGeometry() as Point).getCoordinates());
    if (String(position) === String(element.position)) return [];
    if (element.kind === "radio") return [{ ...element, position }];
    const placement = findDoorPlacement(position, rooms, getHitTolerance(map));
    if (!placement) showToast(NO_WALL_MESSAGE, "bad");
    return placement ? [{ ...element, ...placement }] : [];
  }

  const handleDragEnd = useEffectEvent((features: FeatureLike[]) => {
    const changedElements = features.flatMap(getChangedElements);
    if (changedElements.length) draft.upsert(...changedElements);
    setDragCount(dragCount + 1);
  });

  const snapDragPoint = useEffectEvent((point: Coordinate, features: FeatureLike[]) => {
    const element: PlanElement | undefined = features[0]?.get("element");
    if (element?.kind === "door") return findDoorPlacement(point, rooms, getHitTolerance(map))?.position ?? point;
    if (element?.kind !== "room") return point;
    const otherRooms = rooms.filter(({ id }) => id !== element.id);
    return snapPoint(point, otherRooms, element.polygon ?? [], getHitTolerance(map));
  });

  useEffect(() => {
    if (!isDragEnabled) return;
    let draggedFeatures: FeatureLike[] = [];
    const modify = new Modify({ source, pixelTolerance: 12, style: new Style({ image: createHandleStyle(palette) }) });
    modify.on("modifystart", ({ features }) => (draggedFeatures = features.getArray()));
    modify.on("modifyend", ({ features }) => {
      draggedFeatures = [];
      handleDragEnd(features.getArray());
    });
    // OpenLayers dispatches events to the last-added interaction first.
    const snapInteraction = new Interaction({
      handleEvent(event) {
        if (event.type === "pointerdrag") event.coordinate = [...snapDragPoint(event.coordinate, draggedFeatures)];
        return true;
      },
    });
    map.getInteractions().extend([modify, snapInteraction]);
    return () => {
      map.removeInteraction(modify);
      map.removeInteraction(snapInteraction);
      modify.dispose();
    };
  }, [map, source, isDragEnabled, palette]);
  return null;
}

function createElementFeatures(element: PlanElement, isSelected: boolean, palette: Palette) {
  const geometry =
    element.kind === "room"
      ? element.polygon && createPolygon(element.polygon)
      : element.position && new Point(element.position);
  if (!geometry) return [];
  const feature = createFeature(geometry, createElementStyles(element, isSelected, palette));
  feature.set("element", element);
  return [feature];
}

function createElementStyles(element: PlanElement, isSelected: boolean, palette: Palette): Style[] {
  const stroke = new Stroke({ color: palette.accent, width: 2 });
  if (element.kind === "room") {
    const polygonStyle = createZoneStyle({ fill: palette.accentSoft }, palette);
    polygonStyle.setStroke(stroke);
    const getVertexGeometry = (feature: FeatureLike) => new MultiPoint(getVertices(feature));
    return [polygonStyle, new Style({ geometry: getVertexGeometry, image: createHandleStyle(palette) })];
  }
  const highlight = new Circle({ radius: 13, stroke, fill: new Fill({ color: palette.accentSoft }) });
  const markerStyle = element.kind === "door" ? createDoorStyle(element, palette) : createRadioStyle(element, palette);
  markerStyle.setZIndex(2);
  return isSelected ? [new Style({ image: highlight, zIndex: 1 }), markerStyle] : [markerStyle];
}
