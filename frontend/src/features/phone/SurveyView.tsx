import { useQuery } from "@tanstack/react-query";
import { MapPin } from "lucide-react";
import { distance, type Coordinate } from "ol/coordinate";
import Point from "ol/geom/Point";
import { unByKey } from "ol/Observable";
import { Circle, Fill, Stroke, Style } from "ol/style";
import { useEffect, useEffectEvent, useState } from "react";
import { unwrapResponse, type Schemas } from "../../api/client";
import { createFeature, FeatureLayer, Z_INDEX } from "../../map/layers";
import { useMap } from "../../map/MapView";
import { usePalette } from "../../map/palette";
import type { Plan } from "../../map/plan";
import { FloorSwitch, isOnLevel, PlanMap } from "../../map/PlanMap";
import { createPolygon } from "../../map/shapes";
import { Button, EmptyState, Notice, QueryBoundary } from "../../ui";
import { Meter } from "../labelling/sessions";
import type { Connection } from "./connection";
import { Countdown } from "./Countdown";
import { useTimedLabel } from "./hooks";
import type { LabellingProps } from "./types";

const START_DELAY_S = 2;

type SurveyPoint = Omit<Schemas["SurveyPoint"], "seconds">;

/** OpenLayers cannot send the bearer token with image requests, so floorplans are fetched into object URLs. */
async function loadPlan({ client, path, headers }: Connection): Promise<Plan> {
  const plan = await unwrapResponse(client.GET("/api/v1/sites/{site}/plan/", path));
  const floors = plan.floors.map(async ({ floorplan, ...floor }) => {
    if (!floorplan) return { ...floor, floorplan };
    const response = await fetch(floorplan.url, { headers, credentials: "omit" });
    return { ...floor, floorplan: { ...floorplan, url: URL.createObjectURL(await response.blob()) } };
  });
  return { ...plan, floors: await Promise.all(floors) };
}

export default function SurveyView(props: LabellingProps) {
  const { connection } = props;
  const query = useQuery({
    queryKey: ["survey", connection.site],
    queryFn: () =>
      Promise.all([
        loadPlan(connection),
        unwrapResponse(connection.client.GET("/api/v1/sites/{site}/survey-points/", connection.path)),
      ]),
    // Fetched once. Afterwards progress is derived from `createdLabels`, which also works offline.
    staleTime: Infinity,
    gcTime: 0,
  });
  return (
    <QueryBoundary query={query}>
      {([plan, points]) =>
        points.length ? (
          <SurveyGuide {...props} plan={plan} points={points} />
        ) : (
          <EmptyState title="A survey needs a plan">
            Trace the rooms on the site's Plan page in the dashboard.
          </EmptyState>
        )
      }
    </QueryBoundary>
  );
}

function SurveyGuide({
  connection,
  coverage,
  createdLabels,
  onAddLabel,
  plan,
  points,
}: LabellingProps & { plan: Plan; points: SurveyPoint[] }) {
  const [skippedPoints, setSkippedPoints] = useState<SurveyPoint[]>([]);
  const [selectedPoint, setSelectedPoint] = useState<SurveyPoint>();
  const [selectedLevel, setSelectedLevel] = useState<number>();
  const isDone = (point: SurveyPoint) =>
    point.done || createdLabels.some(({ zone, x, y }) => zone === point.zone && x === point.x && y === point.y);
  const point = selectedPoint ?? points.find((candidate) => !isDone(candidate) && !skippedPoints.includes(candidate));
  const level = selectedLevel ?? point?.floor ?? points[0]?.floor ?? 0;
  const doneCount = points.filter(isDone).length;

  function clearSelection() {
    setSelectedPoint(undefined);
    setSelectedLevel(undefined);
  }

  const timedLabel = useTimedLabel(connection, (start, end) => {
    if (point) onAddLabel({ kind: "point", zone: point.zone, x: point.x, y: point.y, start, end });
    clearSelection();
  });

  function handleTap(coordinate: Coordinate, toleranceM: number) {
    if (timedLabel.interval) return;
    const [x = 0, y = 0] = coordinate.map((value) => Math.round(value * 100) / 100);
    const tappedPoint = points.find(
      (candidate) => candidate.floor === level && distance([candidate.x, candidate.y], coordinate) < toleranceM,
    );
    const room = plan.zones.find(
      (zone) => isOnLevel(zone, level) && zone.polygon && createPolygon(zone.polygon).intersectsCoordinate(coordinate),
    );
    setSelectedPoint(tappedPoint ?? (room && { zone: room.id, floor: level, x, y, done: false }));
  }

  return (
    <>
      <Meter label="Points" text={`${doneCount} of ${points.length}`} fraction={doneCount / points.length} />
      {!timedLabel.interval && <FloorSwitch plan={plan} level={level} onChange={setSelectedLevel} />}
      <PlanMap plan={{ ...plan, radios: [] }} level={level}>
        <SurveyPointLayer
          points={points.filter(({ floor }) => floor === level)}
          nextPoint={point?.floor === level ? point : undefined}
          isDone={isDone}
          onTap={handleTap}
        />
      </PlanMap>
      {timedLabel.interval ? (
        <Countdown
          connection={connection}
          interval={timedLabel.interval}
          title="Stay on the spot"
          onCancel={timedLabel.cancel}
        />
      ) : point ? (
        <>
          <p role="status">
            Go to the large dot in <strong>{plan.zones.find(({ id }) => id === point.zone)?.name}</strong>, or tap the
            plan where you stand.
          </p>
          <div className="row">
            <Button
              className="grow"
              size="large"
              variant="primary"
              icon={MapPin}
              onClick={() => timedLabel.begin(START_DELAY_S, coverage.stand_target)}
            >
              I stand here
            </Button>
            <Button
              size="large"
              onClick={() => {
                setSkippedPoints([...skippedPoints, point]);
                clearSelection();
              }}
            >
              Skip
            </Button>
          </div>
        </>
      ) : (
        <Notice tone="good" title="That was the last point">
          Press Finish, or tap the plan to stand on one more.
        </Notice>
      )}
    </>
  );
}

interface SurveyPointLayerProps {
  points: SurveyPoint[];
  nextPoint?: SurveyPoint;
  isDone: (point: SurveyPoint) => boolean;
  onTap: (coordinate: Coordinate, toleranceM: number) => void;
}

function SurveyPointLayer({ points, nextPoint, isDone, onTap }: SurveyPointLayerProps) {
  const map = useMap();
  const palette = usePalette();
  const handleClick = useEffectEvent((coordinate: Coordinate) =>
    onTap(coordinate, 12 * (map.getView().getResolution() ?? 0)),
  );
  useEffect(() => {
    const listenerKey = map.on("singleclick", ({ coordinate }) => handleClick(coordinate));
    return () => unByKey(listenerKey);
  }, [map]);

  const stroke = new Stroke({ color: palette.background, width: 1.5 });
  const createMarker = ({ x, y }: SurveyPoint, radius: number, color: string) =>
    createFeature(
      new Point([x, y]),
      new Style({ image: new Circle({ radius, stroke, fill: new Fill({ color }) }), zIndex: radius }),
    );
  const features = points.map((point) =>
    isDone(point) ? createMarker(point, 5, palette.good) : createMarker(point, 3.5, palette.neutral),
  );
  return (
    <FeatureLayer
      features={nextPoint ? [...features, createMarker(nextPoint, 10, palette.info)] : features}
      zIndex={Z_INDEX.people}
    />
  );
}
