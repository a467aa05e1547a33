import { replaceEqualDeep } from "@tanstack/react-query";
import { distance, type Coordinate } from "ol/coordinate";
import { boundingExtent, extend, getSize, type Extent } from "ol/extent";
import Feature from "ol/Feature";
import type Geometry from "ol/geom/Geometry";
import Point from "ol/geom/Point";
import OlImageLayer from "ol/layer/Image";
import VectorLayer from "ol/layer/Vector";
import VectorImageLayer from "ol/layer/VectorImage";
import ImageStatic from "ol/source/ImageStatic";
import VectorSource from "ol/source/Vector";
import { Circle, Fill, RegularShape, Stroke, Style, Text } from "ol/style";
import type { StyleLike } from "ol/style/Style";
import { memo, useEffect, useState, type ReactNode } from "react";
import type { Tone } from "../ui";
import { PLAN_PROJECTION, useMap } from "./MapView";
import { usePalette, type Palette } from "./palette";
import { createPolygon } from "./shapes";

/** Layer z-indices. The gaps are reserved for feature-specific layers. */
export const Z_INDEX = { image: 0, zones: 10, doors: 20, radios: 30, names: 35, people: 40 };

/** Adds a vector layer to the enclosing map and returns its source. Features carry their own styles. */
export function useVectorSource(zIndex: number, declutter = false): VectorSource {
  const map = useMap();
  const [source] = useState(() => new VectorSource());
  useEffect(() => {
    // Only a `VectorImageLayer` keeps decluttered labels below layers with a higher z-index.
    const layer = declutter
      ? new VectorImageLayer({ source, zIndex, declutter, imageRatio: 1.5 })
      : new VectorLayer({ source, zIndex, updateWhileAnimating: true, updateWhileInteracting: true });
    map.addLayer(layer);
    return () => {
      map.removeLayer(layer);
      layer.dispose();
    };
  }, [map, source, zIndex, declutter]);
  return source;
}

export function createFeature(geometry: Geometry, style: StyleLike): Feature {
  const feature = new Feature(geometry);
  feature.setStyle(style);
  return feature;
}

interface FeatureLayerProps {
  features: Feature[];
  zIndex: number;
  /** Hides features that would overlap one rendered earlier. */
  declutter?: boolean;
}

/** Draws the given features, replacing them whenever the array changes. */
export function FeatureLayer({ features, zIndex, declutter }: FeatureLayerProps) {
  const source = useVectorSource(zIndex, declutter);
  useEffect(() => {
    source.clear(true);
    source.addFeatures(features);
  }, [source, features]);
  return null;
}

/** `memo` with deep prop equality: the live map renders several times a second, mostly with equal layer data. */
const memoByValue = <Props extends object>(layer: (props: Props) => ReactNode) =>
  memo(layer, (previousProps, nextProps) => replaceEqualDeep(previousProps, nextProps) === previousProps);

const MAX_LABEL_CHARS = 28;
const CHAR_WIDTH_PX = 7;
const LABEL_OFFSET_PX = 18;

export const createTextStyle = (text: string, palette: Palette, offsetY = 0, fontSizePx = 12) =>
  new Text({
    text: text.length > MAX_LABEL_CHARS ? `${text.slice(0, MAX_LABEL_CHARS - 1)}…` : text,
    offsetY,
    font: `550 ${fontSizePx}px "Inter Variable", system-ui, sans-serif`,
    fill: new Fill({ color: palette.text }),
    stroke: new Stroke({ color: palette.background, width: 3 }),
  });

export function ImageLayer({ url, extent, opacity = 0.6 }: { url: string; extent: Extent; opacity?: number }) {
  const map = useMap();
  const [left = 0, bottom = 0, right = 0, top = 0] = extent;
  useEffect(() => {
    const source = new ImageStatic({ url, imageExtent: [left, bottom, right, top], projection: PLAN_PROJECTION });
    const layer = new OlImageLayer({ source, opacity, zIndex: Z_INDEX.image, className: "map-image" });
    map.addLayer(layer);
    return () => void map.removeLayer(layer);
  }, [map, url, opacity, left, bottom, right, top]);
  return null;
}

export interface MapZone {
  polygon?: Coordinate[] | null;
  fill?: string | CanvasPattern;
}

export const createZoneStyle = ({ fill }: MapZone, palette: Palette) =>
  new Style({
    fill: new Fill({ color: fill ?? palette.room }),
    stroke: new Stroke({ color: palette.wall, width: 2, lineJoin: "miter" }),
  });

export const ZoneLayer = memoByValue(function ZoneLayer({ zones }: { zones: MapZone[] }) {
  const palette = usePalette();
  const features = zones.flatMap((zone) =>
    zone.polygon ? createFeature(createPolygon(zone.polygon), createZoneStyle(zone, palette)) : [],
  );
  return <FeatureLayer features={features} zIndex={Z_INDEX.zones} />;
});

interface MapDoor {
  position?: Coordinate | null;
  other_zone?: string | null;
}

/** A circle: filled for an entrance, hollow for an interior door. */
export const createDoorStyle = ({ other_zone }: MapDoor, palette: Palette) =>
  new Style({
    image: new Circle({
      radius: 4.5,
      fill: new Fill({ color: other_zone ? palette.background : palette.wall }),
      stroke: new Stroke({ color: palette.wall, width: 1.5 }),
    }),
  });

export const DoorLayer = memoByValue(function DoorLayer({ doors }: { doors: MapDoor[] }) {
  const palette = usePalette();
  const features = doors.flatMap((door) =>
    door.position ? createFeature(new Point(door.position), createDoorStyle(door, palette)) : [],
  );
  return <FeatureLayer features={features} zIndex={Z_INDEX.doors} />;
});

interface MapRadio {
  role: keyof typeof RADIO_VERTEX_COUNTS;
  position?: Coordinate | null;
  tone?: Tone;
}

const RADIO_VERTEX_COUNTS = { transmitter: 3, receiver: 4, transceiver: 6 };

/** Transmitters are triangles, receivers diamonds and transceivers hexagons. */
export const createRadioStyle = ({ role, tone = "neutral" }: MapRadio, palette: Palette) =>
  new Style({
    image: new RegularShape({
      points: RADIO_VERTEX_COUNTS[role],
      radius: 8,
      fill: new Fill({ color: palette[tone] }),
      stroke: new Stroke({ color: palette.background, width: 1.5 }),
    }),
  });

export const RadioLayer = memoByValue(function RadioLayer({ radios }: { radios: MapRadio[] }) {
  const palette = usePalette();
  const features = radios.flatMap((radio) =>
    radio.position ? createFeature(new Point(radio.position), createRadioStyle(radio, palette)) : [],
  );
  return <FeatureLayer features={features} zIndex={Z_INDEX.radios} />;
});

interface MapObject {
  polygon?: Coordinate[] | null;
  position?: Coordinate | null;
}

/** A `name` wider than `polygon` wraps at every space, and is hidden if it still overflows. */
function createRoomLabel(name: string, polygon: Coordinate[], radioPositions: Coordinate[], palette: Palette): Feature {
  const shape = createPolygon(polygon);
  const centre = shape.getInteriorPoint().getCoordinates();
  const nearestRadioDistanceM = Math.min(...radioPositions.map((radio) => distance(radio, centre)));
  return createFeature(shape, (_, resolution) => {
    const [widthPx = 0, heightPx = 0] = getSize(shape.getExtent()).map((metres) => metres / resolution);
    const textWidthPx = name.length * CHAR_WIDTH_PX;
    const text = createTextStyle(textWidthPx < widthPx ? name : name.replaceAll(" ", "\n"), palette);
    // Offset the label from a radio at the centre: horizontally in a corridor, otherwise upwards.
    if (nearestRadioDistanceM / resolution < LABEL_OFFSET_PX) {
      if (heightPx < 3 * LABEL_OFFSET_PX && widthPx > 3 * textWidthPx)
        text.setOffsetX(-textWidthPx / 2 - LABEL_OFFSET_PX);
      else text.setOffsetY(-LABEL_OFFSET_PX);
    }
    return new Style({ text, zIndex: 1 });
  });
}

/** Room and radio labels. Where two overlap at the current zoom, the room label takes priority. */
export const LabelLayer = memoByValue(function LabelLayer({ objects }: { objects: (MapObject & { name: string })[] }) {
  const palette = usePalette();
  const radioPositions = objects.flatMap(({ position }) => (position ? [position] : []));
  const features = objects.flatMap(({ name, polygon, position }) => {
    if (polygon) return createRoomLabel(name, polygon, radioPositions, palette);
    return position
      ? createFeature(new Point(position), new Style({ text: createTextStyle(name, palette, 16, 10) }))
      : [];
  });
  return <FeatureLayer features={features} zIndex={Z_INDEX.names} declutter />;
});

/** Returns the bounding extent of `objects` and the optional `imageExtent`. */
export function computeExtent(objects: MapObject[], imageExtent?: Extent) {
  const extent = boundingExtent(objects.flatMap(({ polygon, position }) => polygon ?? (position ? [position] : [])));
  return imageExtent ? extend(extent, imageExtent) : extent;
}
