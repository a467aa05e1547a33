import { useEffect, useRef, useState } from "react";
import { usePalette } from "../../map/palette";
import type { Plan } from "../../map/plan";
import { EmptyState } from "../../ui";
import type { Scene } from "./scene";
import { BuildingRenderer } from "./buildingRenderer";

const hasWebGl = () => document.createElement("canvas").getContext("webgl2") !== null;

export default function Building3DView({ plan, scene }: { plan: Plan; scene: Scene }) {
  const palette = usePalette();
  const containerRef = useRef<HTMLDivElement>(null);
  const rendererRef = useRef<BuildingRenderer>(null);
  const [isSupported] = useState(hasWebGl);

  useEffect(() => {
    if (!containerRef.current) return;
    const renderer = (rendererRef.current = new BuildingRenderer(containerRef.current, plan, palette));
    return () => renderer.dispose();
  }, [plan, palette]);
  useEffect(() => rendererRef.current?.renderScene(scene), [scene, plan, palette]);

  if (!isSupported)
    return <EmptyState title="This browser can't draw in 3D">The Plan view shows each floor in turn.</EmptyState>;
  return (
    <div
      ref={containerRef}
      className="map-canvas building-3d"
      role="application"
      aria-label="All floors in 3D. Drag to turn them, or hold Shift and press the arrow keys."
      tabIndex={0}
    />
  );
}
