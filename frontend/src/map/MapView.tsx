import { Maximize, Minus, Plus } from "lucide-react";
import { isEmpty, type Extent } from "ol/extent";
import { defaults as defaultInteractions } from "ol/interaction/defaults";
import OlMap from "ol/Map";
import "ol/ol.css";
import Projection from "ol/proj/Projection";
import View from "ol/View";
import { createContext, use, useEffect, useEffectEvent, useRef, useState, type ReactNode } from "react";
import { IconButton } from "../ui";
import { ScaleBar } from "./ScaleBar";
import "./map.css";

/** The site's coordinate system: metres, with y pointing up. */
export const PLAN_PROJECTION = new Projection({ code: "plan", units: "m" });

const DEFAULT_EXTENT_M = [0, 0, 20, 12];
const MARGIN_PX = 40;

const MapContext = createContext<OlMap | null>(null);

export function useMap(): OlMap {
  const map = use(MapContext);
  if (!map) throw new Error("useMap must be called inside a MapView.");
  return map;
}

/** With `onFocusOnly`, the map handles wheel and drag events only while focused, so that the page still scrolls. */
const createMap = (onFocusOnly: boolean) =>
  new OlMap({
    controls: [],
    interactions: defaultInteractions({ altShiftDragRotate: false, pinchRotate: false, onFocusOnly }),
    view: new View({ projection: PLAN_PROJECTION, maxResolution: 20, minResolution: 0.001, enableRotation: false }),
  });

interface MapViewProps {
  /** Accessible name of the map. */
  label: string;
  /** The extent to fit on mount, on resize, on "Show everything", and when `fitKey` changes. */
  extent: Extent;
  fitKey?: string | number;
  /** Fills the window's height, for pages that are mainly a map. */
  tall?: boolean;
  /** Layers, and elements of class `map-overlay`. */
  children?: ReactNode;
}

export function MapView({ label, extent, fitKey, tall, children }: MapViewProps) {
  const containerRef = useRef<HTMLDivElement>(null);
  const [map] = useState(() => createMap(!tall));
  const horizontalMarginPx = tall ? MARGIN_PX : MARGIN_PX / 2;
  const padding = [MARGIN_PX, horizontalMarginPx, MARGIN_PX, horizontalMarginPx];
  const fitView = () => map.getView().fit(isEmpty(extent) ? DEFAULT_EXTENT_M : extent, { padding });
  const handleRefit = useEffectEvent(fitView);
  const zoomBy = (delta: number) =>
    map.getView().animate({ zoom: (map.getView().getZoom() ?? 0) + delta, duration: 150 });

  useEffect(() => {
    const handleResize = () => handleRefit();
    map.setTarget(containerRef.current ?? undefined);
    map.on("change:size", handleResize);
    return () => {
      map.un("change:size", handleResize);
      map.setTarget(undefined);
    };
  }, [map]);
  useEffect(() => handleRefit(), [fitKey]);

  return (
    <div className={tall ? "map tall" : "map"}>
      <div ref={containerRef} className="map-canvas" role="application" aria-label={label} tabIndex={0} />
      <MapContext value={map}>{children}</MapContext>
      <ScaleBar view={map.getView()} />
      <div className="map-zoom no-print">
        <IconButton label="Zoom in" icon={Plus} size="small" onClick={() => zoomBy(0.5)} />
        <IconButton label="Zoom out" icon={Minus} size="small" onClick={() => zoomBy(-0.5)} />
        <IconButton label="Show everything" icon={Maximize} size="small" onClick={fitView} />
      </div>
    </div>
  );
}
