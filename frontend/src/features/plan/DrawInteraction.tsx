import { distance, type Coordinate } from "ol/coordinate";
import { containsCoordinate } from "ol/extent";
import LineString from "ol/geom/LineString";
import MultiPoint from "ol/geom/MultiPoint";
import Point from "ol/geom/Point";
import DoubleClickZoom from "ol/interaction/DoubleClickZoom";
import Interaction from "ol/interaction/Interaction";
import type OlMap from "ol/Map";
import type MapBrowserEvent from "ol/MapBrowserEvent";
import { Circle, Fill, RegularShape, Stroke, Style } from "ol/style";
import { useEffect, useEffectEvent, useState } from "react";
import { createFeature, createTextStyle, FeatureLayer, Z_INDEX } from "../../map/layers";
import { useMap } from "../../map/MapView";
import { usePalette, type Palette } from "../../map/palette";
import { createPolygon } from "../../map/shapes";
import { createRectangle } from "./geometry";
import type { Tools } from "./tools";

const ARROW_KEY_DIRECTIONS: Record<string, Coordinate> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, 1],
  ArrowDown: [0, -1],
};

/** Returns the hit tolerance in metres at the current resolution of `map`. */
export const getHitTolerance = (map: OlMap) =>
  (map.getView().getResolution() ?? 0) * (matchMedia("(pointer: coarse)").matches ? 16 : 10);

export const createHandleStyle = (palette: Palette) =>
  new Circle({
    radius: 5,
    fill: new Fill({ color: palette.background }),
    stroke: new Stroke({ color: palette.accent, width: 2 }),
  });

/** Forwards map clicks to the active tool and draws its preview. Arrow keys move the cursor, and Enter clicks. */
export function DrawInteraction({ tools }: { tools: Tools }) {
  const map = useMap();
  const palette = usePalette();
  const [cursor, setCursor] = useState<{ position: Coordinate; isKeyboard: boolean }>();
  const isDrawing = tools.name !== "select";

  function handleKeyDown(event: KeyboardEvent): boolean {
    const view = map.getView();
    const [x = 0, y = 0] = cursor?.position ?? view.getCenter() ?? [];
    const direction = ARROW_KEY_DIRECTIONS[event.key];
    if (direction) {
      const [dx = 0, dy = 0] = direction.map((unit) => unit * (event.shiftKey ? 1 : 0.1));
      const position = [x + dx, y + dy];
      setCursor({ position, isKeyboard: true });
      if (!containsCoordinate(view.calculateExtent(), position)) view.setCenter(position);
    } else if (event.key === "Enter") tools.handleClick([x, y], getHitTolerance(map));
    else return false;
    event.preventDefault();
    return true;
  }

  const handleMapEvent = useEffectEvent(({ type, coordinate, originalEvent }: MapBrowserEvent) => {
    if (type === "click") tools.handleClick(coordinate, getHitTolerance(map));
    if (type === "pointermove" && isDrawing) setCursor({ position: coordinate, isKeyboard: false });
    return !(type === "keydown" && isDrawing && handleKeyDown(originalEvent as KeyboardEvent));
  });

  useEffect(() => {
    const interaction = new Interaction({ handleEvent: (event) => handleMapEvent(event) });
    // Two vertices clicked in quick succession would otherwise trigger a double-click zoom.
    map.getInteractions().forEach((existing) => existing instanceof DoubleClickZoom && existing.setActive(false));
    map.addInteraction(interaction);
    return () => void map.removeInteraction(interaction);
  }, [map]);

  const snappedCursor = isDrawing && cursor ? tools.snapForTool(cursor.position, getHitTolerance(map)) : undefined;
  return (
    <>
      <FeatureLayer features={createSketchFeatures(tools, snappedCursor, palette)} zIndex={Z_INDEX.people + 1} />
      <span className="sr-only" role="status">
        {cursor?.isKeyboard && snappedCursor?.map((value) => `${value.toFixed(1)} m`).join(", ")}
      </span>
    </>
  );
}

function createSketchFeatures({ name, points }: Tools, snappedCursor: Coordinate | undefined, palette: Palette) {
  const stroke = new Stroke({ color: palette.accent, width: 2 });
  const fill = new Fill({ color: palette.accentSoft });
  const features = [createFeature(new MultiPoint(points), new Style({ image: createHandleStyle(palette), zIndex: 1 }))];
  const path = snappedCursor ? [...points, snappedCursor] : points;
  const lastPoint = points.at(-1);
  if (lastPoint && snappedCursor && (name === "rectangle" || name === "stairs")) {
    const size = snappedCursor.map((value, axis) => Math.abs(value - (lastPoint[axis] ?? 0)).toFixed(2)).join(" × ");
    const style = new Style({ stroke, fill, text: createTextStyle(`${size} m`, palette) });
    features.push(createFeature(createPolygon(createRectangle(lastPoint, snappedCursor)), style));
  } else if (path.length > 1) {
    features.push(
      createFeature(new LineString(path), new Style({ stroke })),
      createFeature(createPolygon(path), new Style({ fill })),
    );
  }
  if (snappedCursor) {
    const length = lastPoint && name === "outline" ? `${distance(lastPoint, snappedCursor).toFixed(2)} m` : "";
    const image = new RegularShape({ points: 4, radius: 11, radius2: 0, stroke });
    features.push(
      createFeature(
        new Point(snappedCursor),
        new Style({ image, text: createTextStyle(length, palette, -22), zIndex: 2 }),
      ),
    );
  }
  return features;
}
