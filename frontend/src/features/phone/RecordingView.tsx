import { Undo2 } from "lucide-react";
import { lazy, Suspense, type ReactNode } from "react";
import { v4 as generateUuid } from "uuid";
import type { Schemas } from "../../api/client";
import { Button, formatMinutesSeconds, Loading, Notice } from "../../ui";
import type { Connection } from "./connection";
import { useCreatedLabels, useServerTime, useWakeLock, vibrate } from "./hooks";
import type { Label, Outbox, OutboxEntry } from "./outbox";
import type { LabellingProps } from "./types";
import { WalkView } from "./WalkView";

// Loaded lazily, because only the survey needs OpenLayers.
const SurveyView = lazy(() => import("./SurveyView"));

interface RecordingViewProps extends Pick<LabellingProps, "connection" | "coverage"> {
  session: Schemas["LabelSession"];
  outbox: Outbox;
  entries: OutboxEntry[];
  notice: ReactNode;
}

export function RecordingView({ session, connection, coverage, outbox, entries, notice }: RecordingViewProps) {
  const [createdLabels, setCreatedLabels] = useCreatedLabels(connection.site, session.id);
  const hasWakeLock = useWakeLock();
  const unsentLabels = entries.flatMap((entry) => ("label" in entry ? entry.label : []));
  const lastLabel = createdLabels.at(-1);
  const lastLocationName =
    lastLabel && (coverage.rooms.find(({ zone }) => zone === lastLabel.zone)?.name ?? "Nobody in");

  function addLabel(fields: Omit<Label, "client_id">) {
    const label = { ...fields, client_id: generateUuid() };
    outbox.add({ session: session.id, label });
    setCreatedLabels([...createdLabels, label]);
    vibrate(20);
  }

  function handleUndo() {
    if (lastLabel) outbox.add({ session: session.id, label: { ...lastLabel, undone: true } });
    setCreatedLabels(createdLabels.slice(0, -1));
  }

  const labellingProps: LabellingProps = { connection, coverage, createdLabels, unsentLabels, onAddLabel: addLabel };
  return (
    <>
      <div className="row between">
        <h2>{session.name}</h2>
        <Stopwatch connection={connection} startTime={session.start} />
      </div>
      {session.kind === "survey" ? (
        <Suspense fallback={<Loading />}>
          <SurveyView {...labellingProps} />
        </Suspense>
      ) : (
        <WalkView {...labellingProps} isCheck={session.kind === "check"} />
      )}
      {!hasWakeLock && (
        <p className="muted small">The screen may turn off. If this stays after a tap, turn off auto-lock for now.</p>
      )}
      {/* Notices are in the footer, so that they cause no layout shift of the room buttons. */}
      <footer>
        {notice}
        {coverage.empty_rejection && (
          <Notice tone="warn" title="“Nobody is in” is not used">
            {coverage.empty_rejection}
          </Notice>
        )}
        <div className="row between small">
          <span className="grow" role="status">
            {lastLocationName
              ? `Last: ${lastLocationName}, at ${formatMinutesSeconds(lastLabel.start - session.start)}`
              : ""}
          </span>
          <span className="muted">{unsentLabels.length ? `${unsentLabels.length} to send` : "All sent"}</span>
        </div>
        <div className="phone-actions">
          <Button size="large" icon={Undo2} disabled={!lastLabel} onClick={handleUndo}>
            Undo
          </Button>
          <Button size="large" onClick={() => outbox.add({ session: session.id, end: connection.getServerTime() })}>
            Finish
          </Button>
        </div>
      </footer>
    </>
  );
}

function Stopwatch({ connection, startTime }: { connection: Connection; startTime: number }) {
  return (
    <span className="stopwatch" role="timer">
      {formatMinutesSeconds(useServerTime(connection) - startTime)}
    </span>
  );
}
