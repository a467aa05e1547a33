import { useState } from "react";
import { api, client } from "../../api/client";
import { KEEP_PREVIOUS_OPTIONS } from "../../api/queries";
import type { Plan } from "../../map/plan";
import { usePermissions, useSite, useSitePath } from "../../shell/context";
import {
  Badge,
  Button,
  Card,
  formatCount,
  formatDateTime,
  formatDuration,
  FormButton,
  QueryList,
  ROW_ACTION_PROPS,
  usePaging,
} from "../../ui";
import { SessionReviewDialog } from "./SessionReviewDialog";
import { StatusBadge, type Session } from "./sessions";

export function SessionList({ plan }: { plan: Plan }) {
  const { path } = useSitePath().params;
  const paging = usePaging(20);
  const query = api.useQuery(
    "get",
    "/api/v1/sites/{site}/label-sessions/",
    { params: { path, query: paging.query } },
    { ...KEEP_PREVIOUS_OPTIONS, refetchInterval: 3000 },
  );
  return (
    <Card title="Sessions">
      <QueryList
        label="Sessions"
        query={query}
        paging={paging}
        empty={<p className="muted">Each walk appears here as soon as it starts on the phone.</p>}
      >
        {(session) => <SessionRow session={session} plan={plan} />}
      </QueryList>
      <UnlabelledRecordings />
    </Card>
  );
}

function SessionRow({ session, plan }: { session: Session; plan: Plan }) {
  const site = useSite();
  const hasPermission = usePermissions();
  const [isReviewing, setIsReviewing] = useState(false);
  const path = { params: { path: { site: site.id, id: session.id } } };
  const finishMutation = api.useMutation("post", "/api/v1/sites/{site}/label-sessions/{id}/finish/");
  const { name, status, start, end } = session;
  const multiPersonSeconds = session.crowded.reduce((sum, interval) => sum + interval.end - interval.start, 0);
  const details = [
    formatDateTime(start, site.timezone),
    end !== null && formatDuration(end - start),
    session.kind !== "empty" && formatCount(session.labels, "label"),
  ];
  return (
    <li>
      <div className="list-text">
        <div className="row">
          <strong>{name}</strong>
          <StatusBadge session={session} />
          {multiPersonSeconds > 0 && <Badge tone="warn">Second mover for {formatDuration(multiPersonSeconds)}</Badge>}
        </div>
        <p className="muted small">{details.filter(Boolean).join(" · ")}</p>
        <p className="small">{session.rejection || session.set_aside?.detail}</p>
      </div>
      <div className="row">
        {status === "open" && (
          <Button
            size="small"
            aria-label={`Finish ${name}`}
            onClick={() => finishMutation.mutate({ ...path, body: {} })}
          >
            Finish
          </Button>
        )}
        {(session.kind !== "empty" || status === "finished") && (
          <Button size="small" aria-label={`Review ${name}`} onClick={() => setIsReviewing(true)}>
            Review
          </Button>
        )}
        {(hasPermission("manage") || (status !== "finished" && status !== "expired")) && (
          <FormButton
            danger
            label="Delete"
            button={{ ...ROW_ACTION_PROPS, "aria-label": `Delete ${name}` }}
            title={`Delete ${name}?`}
            submitLabel="Delete"
            onSubmit={() => client.DELETE("/api/v1/sites/{site}/label-sessions/{id}/", path)}
          >
            <p>Its labels and its recording are deleted for good. Models that were trained on it stay as they are.</p>
          </FormButton>
        )}
      </div>
      {isReviewing && <SessionReviewDialog session={session} plan={plan} onClose={() => setIsReviewing(false)} />}
    </li>
  );
}

/** Uploaded recordings that have no label session yet. */
function UnlabelledRecordings() {
  const path = useSitePath();
  const { data = [] } = api.useQuery("get", "/api/v1/sites/{site}/unlabelled-recordings/", path);
  const createSessionMutation = api.useMutation("post", "/api/v1/sites/{site}/label-sessions/");
  if (data.length === 0) return null;
  return (
    <>
      <h3>Uploaded, and not labelled yet</h3>
      <ul className="list">
        {data.map(({ id, name }) => (
          <li key={id}>
            <span className="list-text">{name}</span>
            <Button
              size="small"
              onClick={() => createSessionMutation.mutate({ ...path, body: { kind: "walk", recording: id } })}
            >
              Label as a walk
            </Button>
            <Button
              size="small"
              onClick={() => createSessionMutation.mutate({ ...path, body: { kind: "empty", recording: id } })}
            >
              Nobody was in
            </Button>
          </li>
        ))}
      </ul>
    </>
  );
}
