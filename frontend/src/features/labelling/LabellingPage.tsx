import { ArrowRight, LayoutDashboard } from "lucide-react";
import { useState } from "react";
import { api, client } from "../../api/client";
import { usePalette } from "../../map/palette";
import { usePlan, type Plan } from "../../map/plan";
import { FloorSwitch, PlanMap } from "../../map/PlanMap";
import { usePermissions, useSite, useSitePath } from "../../shell/context";
import { ButtonLink, Card, EmptyState, formatDuration, FormButton, Notice, Page, QueryBoundary } from "../../ui";
import { PhoneButton } from "./PhoneButton";
import { ScheduleEmptyButton } from "./ScheduleEmptyButton";
import { SessionList } from "./SessionList";
import { CoverageTotals, Meter, SignalNotice, type Coverage } from "./sessions";

export default function LabellingPage() {
  const site = useSite();
  const query = api.useQuery("get", "/api/v1/sites/{site}/coverage/", useSitePath(), { refetchInterval: 3000 });
  const plan = usePlan(site.id).data;
  const actions = Boolean(query.data?.rooms.length) && (
    <>
      <ScheduleEmptyButton />
      <PhoneButton />
    </>
  );
  return (
    <Page title="Labelling" description="Show Roomwave what each room looks like to the radios." actions={actions}>
      <QueryBoundary query={query}>
        {(coverage) =>
          coverage.rooms.length === 0 ? (
            <Card>
              <EmptyState
                icon={LayoutDashboard}
                title="There are no rooms to label yet"
                action={
                  <ButtonLink variant="primary" to={`/sites/${site.id}/plan`}>
                    Open the plan
                  </ButtonLink>
                }
              >
                Trace the rooms on the plan first.
              </EmptyState>
            </Card>
          ) : (
            <>
              <NewWalkNotice coverage={coverage} />
              <SignalNotice signal={coverage.signal} tone="warn" />
              <CoverageAdvice coverage={coverage} />
              {plan && <CoverageCard coverage={coverage} plan={plan} />}
              {plan && <SessionList plan={plan} />}
            </>
          )
        }
      </QueryBoundary>
    </Page>
  );
}

function NewWalkNotice({ coverage: { needs_new_walk: cause } }: { coverage: Coverage }) {
  const path = useSitePath();
  const hasPermission = usePermissions();
  if (!cause) return null;
  const confirmButton = cause.code === "moved" && hasPermission("manage") && (
    <FormButton
      label="It has not moved"
      button={{ size: "small" }}
      title="Did you only correct the plan?"
      submitLabel="Use the earlier walks"
      onSubmit={() => client.POST("/api/v1/sites/{site}/confirm-radio-places/", path)}
    >
      <p>
        Confirm this only if every radio stands where it stood during the last walk. A model trained on walks from
        another layout puts people in the wrong rooms.
      </p>
    </FormButton>
  );
  return (
    <Notice tone="warn" title="This site needs a new walk" action={confirmButton}>
      {cause.detail}
    </Notice>
  );
}

function CoverageAdvice({ coverage }: { coverage: Coverage }) {
  const site = useSite();
  const canTrain = usePermissions()("manage");
  if (coverage.sessions === 0) {
    return (
      <Card title="How it works">
        <ol className="stack tight">
          <li>Pick a time when nobody else is in, and open the labelling page on your phone.</li>
          <li>
            {coverage.signal.receivers === 1
              ? `With one receiver, do the standing survey: the phone leads you from point to point, ${coverage.stand_target} seconds on each.`
              : `Walk through every room for ${formatDuration(coverage.walk_target)}, and tap the room that you are in now and then. Several short walks add up.`}
          </li>
          <li>Leave the site empty for half a minute, or have that recorded at night.</li>
        </ol>
      </Card>
    );
  }
  const uncoveredRoomNames = coverage.rooms.filter(({ enough }) => !enough).map(({ name }) => name);
  const remainingWalkSeconds = coverage.survey_seconds ? 0 : coverage.walk_target - coverage.walk_seconds;
  const advice = [
    remainingWalkSeconds >= 60 && `Walk for ${formatDuration(remainingWalkSeconds)} more.`,
    uncoveredRoomNames.length > 0 &&
      `Label more in ${uncoveredRoomNames.slice(0, 3).join(", ")}${uncoveredRoomNames.length > 3 ? " and others" : ""}.`,
    coverage.empty_seconds === 0 && "Record the empty site, so that Roomwave can tell when nobody is in.",
  ].filter(Boolean);
  const trainingLink = canTrain && (
    <ButtonLink size="small" to={`/sites/${site.id}/models`}>
      Go to training <ArrowRight />
    </ButtonLink>
  );
  return (
    <Notice
      tone={advice.length ? "info" : "good"}
      title={advice.length ? "You can train, but more would help" : "Every room is covered"}
      action={trainingLink}
    >
      {advice.join(" ") || "A short check walk lets you compare one model with the next."}
    </Notice>
  );
}

function CoverageCard({ coverage, plan }: { coverage: Coverage; plan: Plan }) {
  const palette = usePalette();
  const [level, setLevel] = useState(coverage.rooms[0]?.floor ?? 0);
  const coveredZoneIds = new Set(coverage.rooms.filter(({ enough }) => enough).map(({ zone }) => zone));
  const roomMeters = (
    <div className="room-meters">
      {coverage.rooms
        .filter(({ floor }) => floor === level)
        .map(({ zone, name, seconds }) => (
          <Meter key={zone} label={name} text={formatDuration(seconds)} fraction={seconds / coverage.room_target} />
        ))}
    </div>
  );
  return (
    <Card
      title="Coverage"
      description={`A room is covered with ${coverage.room_target} labelled seconds. Each tap gives one.`}
      actions={<FloorSwitch plan={plan} level={level} onChange={setLevel} />}
    >
      <div className="grid narrow totals">
        <CoverageTotals coverage={coverage} />
      </div>
      {plan.zones.some(({ polygon }) => polygon) ? (
        <div className="with-aside">
          <PlanMap
            plan={{ ...plan, radios: [] }}
            level={level}
            getZoneFill={({ id }) => (coveredZoneIds.has(id) ? palette.accentSoft : undefined)}
          />
          {roomMeters}
        </div>
      ) : (
        roomMeters
      )}
    </Card>
  );
}
