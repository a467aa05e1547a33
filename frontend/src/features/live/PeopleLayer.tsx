import type Feature from "ol/Feature";
import CircleGeometry from "ol/geom/Circle";
import LineString from "ol/geom/LineString";
import Point from "ol/geom/Point";
import { Circle, Fill, RegularShape, Stroke, Style } from "ol/style";
import { useEffect, useRef } from "react";
import { createFeature, useVectorSource, Z_INDEX } from "../../map/layers";
import { applyOpacity, getSeriesColour, usePalette, type Palette } from "../../map/palette";
import type { Person, Scene } from "./scene";

const ANIMATION_MS = 450;
/** Opacity of each trail segment, oldest first. */
const TRAIL_OPACITIES = [0.1, 0.2, 0.3, 0.4, 0.55, 0.7];

function createPersonFeatures({ id, radius, trail }: Person, position: number[], palette: Palette): Feature[] {
  const colour = getSeriesColour(palette, id);
  const path = [...trail, position];
  const uncertaintyStyle = new Style({
    fill: new Fill({ color: applyOpacity(colour, 0.13) }),
    stroke: new Stroke({ color: applyOpacity(colour, 0.45), width: 1 }),
  });
  const getSegmentStart = (segmentIndex: number) => Math.round((segmentIndex * trail.length) / TRAIL_OPACITIES.length);
  const trailStyles = TRAIL_OPACITIES.map((opacity, segmentIndex) => {
    const stroke = new Stroke({ color: applyOpacity(colour, opacity), width: 3, lineCap: "butt" });
    return new Style({
      geometry: new LineString(path.slice(getSegmentStart(segmentIndex), getSegmentStart(segmentIndex + 1) + 1)),
      stroke,
      zIndex: 1,
    });
  });
  const markerStyle = new Style({
    geometry: new Point(position),
    image: new Circle({
      radius: 9,
      fill: new Fill({ color: colour }),
      stroke: new Stroke({ color: palette.background, width: 3 }),
    }),
    zIndex: 2,
  });
  return [
    createFeature(new CircleGeometry(position, radius), uncertaintyStyle),
    createFeature(new LineString(path), [...trailStyles, markerStyle]),
  ];
}

function createTruthFeature(position: number[], palette: Palette): Feature {
  const cross = new RegularShape({
    points: 4,
    radius: 8,
    radius2: 0,
    angle: Math.PI / 4,
    stroke: new Stroke({ color: palette.text, width: 2.5 }),
  });
  return createFeature(new Point(position), new Style({ image: cross, zIndex: 3 }));
}

/** Draws each person. With `animate`, positions are interpolated, because estimates arrive in bursts. */
export function PeopleLayer({ scene, level, animate }: { scene: Scene; level: number; animate: boolean }) {
  const source = useVectorSource(Z_INDEX.people);
  const palette = usePalette();
  const renderedPositions = useRef(new Map<number | "truth", number[]>());

  useEffect(() => {
    const startPositions = renderedPositions.current;
    const startTimeMs = performance.now();
    const skipAnimation = !animate || matchMedia("(prefers-reduced-motion)").matches;
    let frameId: number;
    const drawFrame = () => {
      const progress = skipAnimation ? 1 : Math.min((performance.now() - startTimeMs) / ANIMATION_MS, 1);
      renderedPositions.current = new Map();
      const interpolatePosition = (key: number | "truth", target: number[]) => {
        const position = target.map(
          (end, axis) => end + (1 - progress) * ((startPositions.get(key)?.[axis] ?? end) - end),
        );
        renderedPositions.current.set(key, position);
        return position;
      };
      const { people, truth } = scene;
      source.clear();
      for (const person of people.filter(({ floor }) => floor === level)) {
        // During the animation the marker has not yet reached the trail's newest point.
        const trail = progress < 1 ? person.trail.slice(0, -1) : person.trail;
        source.addFeatures(
          createPersonFeatures({ ...person, trail }, interpolatePosition(person.id, person.position), palette),
        );
      }
      if (truth?.floor === level)
        source.addFeature(createTruthFeature(interpolatePosition("truth", [truth.x, truth.y]), palette));
      if (progress < 1 && renderedPositions.current.size > 0) frameId = requestAnimationFrame(drawFrame);
    };
    drawFrame();
    return () => cancelAnimationFrame(frameId);
  }, [scene, level, animate, palette, source]);

  return null;
}
