import { fromExtent } from "ol/geom/Polygon";
import { Fill, Style } from "ol/style";
import { useMemo, useState } from "react";
import { api, type Schemas } from "../../api/client";
import { getErrorMessage } from "../../api/errors";
import { POLLING_OPTIONS } from "../../api/queries";
import { createFeature, FeatureLayer, Z_INDEX } from "../../map/layers";
import { applyOpacity, getHatchPattern, usePalette } from "../../map/palette";
import { usePlan } from "../../map/plan";
import { FloorSwitch, PlanMap } from "../../map/PlanMap";
import { usePermissions, useSite } from "../../shell/context";
import { Card, formatCount, SegmentedControl } from "../../ui";
import { getScaleMax, ShadeLegend } from "./charts";
import { formatDay } from "./dates";
import type { Report } from "./metrics";
import type { Period } from "./period";

const TRANSPARENT = "rgba(0, 0, 0, 0)";

/** Returns the hex `colour` at `intensity` (0 to 1), with the same formula as the `.shade` CSS class. */
const getShadeColour = (colour: string, intensity: number) => applyOpacity(colour, 0.08 + 0.92 * intensity);

export default function HeatMapCard({ report, period }: { report: Report; period: Period }) {
  const site = useSite();
  const palette = usePalette();
  const plan = usePlan(site.id).data;
  const canViewPositions = usePermissions()("view_positions");
  const [selectedLevel, setSelectedLevel] = useState<number>();
  const [view, setView] = useState("rooms");
  const isGridView = view === "grid";
  const heatQuery = api.useQuery(
    "get",
    "/api/v1/sites/{site}/report/heat/",
    { params: { path: { site: site.id }, query: period } },
    { ...POLLING_OPTIONS, enabled: isGridView },
  );
  const firstDrawnZone = plan?.zones.find(({ polygon }) => polygon);
  if (!plan || !firstDrawnZone) return null;

  const level = selectedLevel ?? firstDrawnZone.floor ?? 0;
  const utilisationByZone = new Map(report.rooms.map(({ id, figures }) => [id, figures.utilisation]));
  const scaleMax = getScaleMax([...utilisationByZone.values()]);
  const getZoneFill = ({ id }: { id: string }) => {
    const utilisation = utilisationByZone.get(id) ?? null;
    return utilisation === null
      ? getHatchPattern(palette.unknown)
      : isGridView
        ? TRANSPARENT
        : getShadeColour(palette.accent, utilisation / scaleMax);
  };
  const views = [
    { value: "rooms", label: "By room" },
    { value: "grid", label: "By spot" },
  ];
  return (
    <Card
      title="Heat map"
      actions={
        <>
          <FloorSwitch plan={plan} level={level} onChange={setSelectedLevel} />
          {canViewPositions && <SegmentedControl label="Detail" value={view} options={views} onChange={setView} />}
        </>
      }
    >
      <PlanMap plan={{ ...plan, radios: [] }} level={level} getZoneFill={getZoneFill}>
        {isGridView && heatQuery.data && <HeatLayer heat={heatQuery.data} level={level} />}
      </PlanMap>
      {isGridView ? (
        <p className="chart-key" role="status">
          Less time <span className="swatch ramp" /> More time
          <span className="chart-note">
            {heatQuery.error ? getErrorMessage(heatQuery.error) : heatQuery.data && describeRetention(heatQuery.data)}
          </span>
        </p>
      ) : (
        <ShadeLegend scaleMax={scaleMax} unknownLabel="Not observed" />
      )}
    </Card>
  );
}

function describeRetention({ kept_from, kept_days }: Schemas["Heat"]) {
  const retentionNote = `Positions are kept for ${formatCount(kept_days, "day")}, and never in private rooms.`;
  return kept_from
    ? `From ${formatDay(kept_from, { dateStyle: "medium" })}. ${retentionNote}`
    : `None for this period. ${retentionNote}`;
}

function HeatLayer({ heat, level }: { heat: Schemas["Heat"]; level: number }) {
  const { accent } = usePalette();
  const features = useMemo(() => {
    const halfCellM = heat.cell_size / 2;
    const maxSeconds = heat.cells.reduce((maximum, [, , , seconds = 0]) => Math.max(maximum, seconds), 0);
    return heat.cells
      .filter(([floor]) => floor === level)
      .map(([, x = 0, y = 0, seconds = 0]) =>
        // Square-root scaling keeps corridors visible beside desks, whose dwell time is about 100 times longer.
        createFeature(
          fromExtent([x - halfCellM, y - halfCellM, x + halfCellM, y + halfCellM]),
          new Style({ fill: new Fill({ color: getShadeColour(accent, Math.sqrt(seconds / maxSeconds)) }) }),
        ),
      );
  }, [heat, level, accent]);
  return <FeatureLayer features={features} zIndex={Z_INDEX.zones - 1} />;
}
