import MultiPoint from "ol/geom/MultiPoint";
import { Circle, Fill, Style } from "ol/style";
import { useState } from "react";
import { api, type Schemas } from "../../api/client";
import { createFeature, FeatureLayer, Z_INDEX } from "../../map/layers";
import { applyOpacity, getSeriesColour, usePalette } from "../../map/palette";
import { usePlan } from "../../map/plan";
import { FloorSwitch, PlanMap } from "../../map/PlanMap";
import { useSite } from "../../shell/context";
import {
  Badge,
  Card,
  formatCount,
  formatDuration,
  formatPercent,
  Notice,
  Progress,
  QueryBoundary,
  Stat,
  Table,
} from "../../ui";

type Report = Required<Schemas["TrainedModelDetail"]["report"]>;

export function QualityReport({ modelId }: { modelId: string }) {
  const params = { path: { site: useSite().id, id: modelId } };
  return (
    <QueryBoundary query={api.useQuery("get", "/api/v1/sites/{site}/models/{id}/", { params })}>
      {({ number, verdict, report }) => <QualityCards number={number} verdict={verdict} report={report as Report} />}
    </QueryBoundary>
  );
}

function QualityCards({ number, verdict, report }: { number: number; verdict: string; report: Report }) {
  const hasSeatedRating = report.rooms.some(({ seated }) => seated != null);
  const seatedRoomCount = report.rooms.filter((room) => room.notices_seated).length;
  // A model of a single room has no rating either, but notices a seated person by site-level presence.
  const needsRetraining = !hasSeatedRating && seatedRoomCount === 0;
  return (
    <>
      <Card title={`Quality of model ${number}`} description={verdict}>
        <div className="grid narrow">
          <Stat label="Right room" value={formatPercent(report.accuracy)} hint="of labels held back from training" />
          <Stat
            label="Follows a walker in"
            value={`${report.rooms.filter((room) => room.reliable).length} of ${report.rooms.length}`}
            hint="rooms, reliably"
          />
          <Stat
            label="Notices sitting in"
            value={hasSeatedRating ? `${seatedRoomCount} of ${report.rooms.length}` : "Not rated"}
            hint={hasSeatedRating && "rooms; a simulated prediction"}
          />
          <Stat
            label="Labelled time"
            value={formatDuration(report.rooms.reduce((sum, room) => sum + room.labelled_seconds, 0))}
            hint="over all rooms"
          />
        </div>
        {needsRetraining && (
          <Notice tone="warn" title="Train again to rate seated people">
            This model has no rating for people who sit, so a room reads unknown, not vacant, while somebody may be
            there.
          </Notice>
        )}
        {report.advice.length > 0 && (
          <Notice tone={report.usable ? "info" : "warn"} title="To get a better model">
            <ul>
              {report.advice.map((line) => (
                <li key={line}>{line}</li>
              ))}
            </ul>
          </Notice>
        )}
        {report.crowded.length > 0 && (
          <Notice tone="warn">
            Someone else seems to have been moving during {formatCount(report.crowded.length, "stretch", "stretches")}{" "}
            of the walk. You can trim those labels on the Labelling page.
          </Notice>
        )}
        <p className="muted small">{report.method_reason}</p>
      </Card>
      <div className="grid">
        <RoomQualityCard report={report} hasSeatedRating={hasSeatedRating} />
        <TrajectoryCard walk={report.walk} />
      </div>
    </>
  );
}

function RoomQualityCard({ report, hasSeatedRating }: { report: Report; hasSeatedRating: boolean }) {
  return (
    <Card
      title="Room by room"
      description="How often a walker is placed in the right room, and how often a person seated among others is noticed."
    >
      <Table label="Quality by room">
        <thead>
          <tr>
            <th>Room</th>
            <th className="number">Walker</th>
            <th className="number">
              Seated <br />
              (simulated)
            </th>
          </tr>
        </thead>
        <tbody>
          {report.rooms.map(({ zone, accuracy, labelled_seconds, reliable, seated, notices_seated }) => (
            <tr key={zone}>
              <td>
                <div className="row">
                  {zone} {!reliable && <Badge tone="warn">Unreliable</Badge>}
                  {hasSeatedRating && !notices_seated && <Badge tone="warn">May miss seated people</Badge>}
                </div>
                <p className="muted small">{formatDuration(labelled_seconds)} labelled</p>
                {report.confusions
                  .filter((confusion) => confusion.zone === zone)
                  .map(({ taken_for, share }) => (
                    <p key={taken_for} className="muted small">
                      Taken for {taken_for} {formatPercent(share)} of the time
                    </p>
                  ))}
              </td>
              <RatingCell label={`Accuracy in ${zone}`} rating={accuracy} isSufficient={reliable} />
              <RatingCell label={`Seated people noticed in ${zone}`} rating={seated} isSufficient={notices_seated} />
            </tr>
          ))}
        </tbody>
      </Table>
      {hasSeatedRating && (
        <p className="muted small">
          The seated rating is predicted by simulation from your walk, not measured. A room that may miss seated people
          reads unknown, not vacant, while somebody may be there.
        </p>
      )}
    </Card>
  );
}

function RatingCell({
  label,
  rating,
  isSufficient,
}: {
  label: string;
  rating?: number | null;
  isSufficient?: boolean;
}) {
  return (
    <td className="number">
      {formatPercent(rating)}
      {rating != null && <Progress label={label} value={rating} tone={isSufficient ? undefined : "warn"} />}
    </td>
  );
}

function TrajectoryCard({ walk }: { walk: Report["walk"] }) {
  const palette = usePalette();
  const plan = usePlan(useSite().id).data;
  const [level, setLevel] = useState(walk[0]?.floor ?? 0);
  const positionedSteps = walk.flatMap(({ x, y, ...step }) =>
    x == null || y == null ? [] : { ...step, position: [x, y] },
  );
  if (!plan || positionedSteps.length === 0) return null;

  const stepsByRoom = Map.groupBy(
    positionedSteps.filter(({ floor }) => floor === level),
    ({ zone }) => zone,
  );
  const features = [...stepsByRoom.values()].map((steps, index) => {
    const image = new Circle({
      radius: 2,
      fill: new Fill({ color: applyOpacity(getSeriesColour(palette, index), 0.65) }),
    });
    return createFeature(new MultiPoint(steps.map(({ position }) => position)), new Style({ image }));
  });
  return (
    <Card title="Your walk, as the model sees it" description="The dots should cover the places where you walked.">
      <FloorSwitch plan={plan} level={level} onChange={setLevel} />
      <PlanMap plan={{ ...plan, radios: [] }} level={level}>
        <FeatureLayer features={features} zIndex={Z_INDEX.zones + 1} />
      </PlanMap>
    </Card>
  );
}
