import { useMutation, useQuery } from "@tanstack/react-query";
import { ClipboardCheck, DoorClosed, Footprints, MapPin, type LucideIcon } from "lucide-react";
import { unwrapResponse, type Schemas } from "../../api/client";
import { Button, Card, EmptyState, formatDateTime, formatDuration, formatMinutesSeconds, Notice } from "../../ui";
import { CoverageTotals, type Coverage, type Session } from "../labelling/sessions";
import type { Connection } from "./connection";
import { useServerTime } from "./hooks";

const EXIT_DELAY_S = 45;
const RECENT_SESSION_WINDOW_S = 600;

type SessionKind = Session["kind"];

interface SessionMenuProps {
  connection: Connection;
  coverage: Coverage;
  /** Number of unsent outbox entries. */
  pendingCount: number;
}

export function SessionMenu({ connection, coverage, pendingCount }: SessionMenuProps) {
  const { client, path, site, getServerTime } = connection;
  const startMutation = useMutation({
    mutationFn(kind: SessionKind) {
      const schedule = kind === "empty" && { start: getServerTime() + EXIT_DELAY_S, duration: coverage.empty_target };
      const body: Schemas["SessionStartRequest"] = { kind, ...schedule };
      return client.POST("/api/v1/sites/{site}/label-sessions/", { ...path, body });
    },
  });
  const request = { params: { path: { site }, query: { limit: 5 } } };
  const { data: latestSession } = useQuery({
    queryKey: ["phone", site, "sessions"],
    queryFn: () => unwrapResponse(client.GET("/api/v1/sites/{site}/label-sessions/", request)),
    select: ({ results }) =>
      results.find(
        ({ start, end }) =>
          start < getServerTime() + 2 * EXIT_DELAY_S && (end ?? 0) > getServerTime() - RECENT_SESSION_WINDOW_S,
      ),
    refetchInterval: 2000,
    retry: false,
  });
  if (coverage.rooms.length === 0) {
    return (
      <EmptyState title="There are no rooms to label yet">
        Trace them on the site's Plan page in the dashboard.
      </EmptyState>
    );
  }

  const menuItems: Record<SessionKind, [LucideIcon, string, string]> = {
    walk: [
      Footprints,
      "Start a walk",
      `Go through every room alone for ${formatDuration(coverage.walk_target)}, tapping the room that you are in. Short walks add up.`,
    ],
    survey: [
      MapPin,
      "Start a standing survey",
      `For a site with one receiver: stand on marked points, ${coverage.stand_target} seconds each.`,
    ],
    empty: [
      DoorClosed,
      "Record the empty site",
      `You get ${EXIT_DELAY_S} seconds to leave, then stay out for ${coverage.empty_target} more.`,
    ],
    check: [ClipboardCheck, "Start a check walk", "A short walk that no model trains on, to compare models with."],
  };
  const orderedKinds: SessionKind[] =
    coverage.signal.receivers === 1 ? ["survey", "empty", "check", "walk"] : ["walk", "empty", "check", "survey"];
  const recommendedKind = coverage.sessions > 0 && coverage.empty_seconds === 0 ? "empty" : orderedKinds[0];
  const isBusy =
    startMutation.isPending ||
    pendingCount > 0 ||
    latestSession?.status === "scheduled" ||
    latestSession?.status === "open";
  return (
    <>
      {coverage.needs_new_walk && (
        <Notice tone="warn" title="This site needs a new walk">
          {coverage.needs_new_walk.detail}
        </Notice>
      )}
      {pendingCount > 0 ? (
        <Notice title="Sending your last taps">Stay on this page until they are sent.</Notice>
      ) : (
        latestSession && <LatestSessionStatus connection={connection} session={latestSession} />
      )}
      <Card>
        <CoverageTotals coverage={coverage} />
      </Card>
      {orderedKinds.map((kind) => {
        const [icon, label, explanation] = menuItems[kind];
        return (
          <div key={kind} className="stack tight">
            <Button
              size="large"
              variant={kind === recommendedKind ? "primary" : "secondary"}
              icon={icon}
              disabled={isBusy}
              onClick={() => startMutation.mutate(kind)}
            >
              {label}
            </Button>
            <p className="muted small">{explanation}</p>
          </div>
        );
      })}
    </>
  );
}

/** Shows the outcome of a session that has just ended, or the countdown of an empty-site recording. */
function LatestSessionStatus({ connection, session }: { connection: Connection; session: Session }) {
  const now = useServerTime(connection);
  const { name, status, start, end, rejection, set_aside } = session;
  const cancelMutation = useMutation({
    mutationFn: () =>
      connection.client.DELETE("/api/v1/sites/{site}/label-sessions/{id}/", {
        params: { path: { site: connection.site, id: session.id } },
      }),
  });
  if (status === "rejected" || set_aside) {
    return (
      <Notice tone="bad" title={`${name} is not used`}>
        {rejection || set_aside?.detail}
      </Notice>
    );
  }
  if (status === "finished" || status === "expired") {
    return (
      <Notice tone="good" title={`${name} is saved`}>
        {status === "expired" && `It ended by itself at its last label, ${formatDateTime(end ?? start)}. `}
        When the bars below are full, train the model in the dashboard.
      </Notice>
    );
  }
  if (now > (end ?? now)) return <Notice title="You can go back in">The recording is being checked for motion.</Notice>;
  return (
    <div className="countdown">
      <strong role="status">{now < start ? "Leave now, and close the door" : "Recording. Stay outside"}</strong>
      <span role="timer">{formatMinutesSeconds(Math.ceil((now < start ? start : (end ?? now)) - now))}</span>
      <Button onClick={() => cancelMutation.mutate()}>Cancel</Button>
    </div>
  );
}
