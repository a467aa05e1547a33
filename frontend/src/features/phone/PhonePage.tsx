import { useQuery } from "@tanstack/react-query";
import { CloudOff, ScanLine } from "lucide-react";
import { useEffect, useState, useSyncExternalStore } from "react";
import { useLocation, useNavigate, useParams } from "react-router";
import { unwrapResponse } from "../../api/client";
import { isAccessError } from "../../api/errors";
import { queryClient } from "../../api/queries";
import { Badge, EmptyState, Notice, QueryBoundary } from "../../ui";
import { SignalNotice } from "../labelling/sessions";
import { createConnection, type Connection } from "./connection";
import { SessionMenu } from "./SessionMenu";
import { Outbox } from "./outbox";
import { RecordingView } from "./RecordingView";
import "./phone.css";

export default function PhonePage() {
  const { siteId = "" } = useParams();
  const urlToken = useLocation().hash.slice(1);
  const navigate = useNavigate();
  const storageKey = `phone token ${siteId}`;
  // Move the token from the URL fragment to localStorage, so that sharing the URL does not leak it.
  useEffect(() => {
    if (!urlToken) return;
    localStorage.setItem(storageKey, urlToken);
    navigate({ hash: "" }, { replace: true });
  }, [storageKey, urlToken, navigate]);
  const token = urlToken || localStorage.getItem(storageKey);
  return (
    <main className="phone">
      <title>Labelling · Roomwave</title>
      {token ? (
        <LabellingView key={siteId + token} site={siteId} token={token} />
      ) : (
        <InvalidLinkMessage title="This link is incomplete" />
      )}
    </main>
  );
}

function InvalidLinkMessage({ title, pendingCount = 0 }: { title: string; pendingCount?: number }) {
  return (
    <>
      <h1>Labelling</h1>
      <EmptyState icon={ScanLine} title={title}>
        In the dashboard, open the site's Labelling page, press “Label with a phone” and scan the code.
        {pendingCount > 0 && " Your last taps are kept on this phone, and are sent then."}
      </EmptyState>
    </>
  );
}

function useCoverage({ client, path, requestWithClockSync }: Connection, token: string) {
  return useQuery({
    queryKey: ["phone", token, "coverage"],
    queryFn: () => requestWithClockSync(() => unwrapResponse(client.GET("/api/v1/sites/{site}/coverage/", path))),
    refetchInterval: ({ state }) => !isAccessError(state.error) && 2000,
    retry: false,
    gcTime: 0, // a cached response would skip the clock synchronisation
  });
}

function LabellingView({ site, token }: { site: string; token: string }) {
  const [connection] = useState(() => createConnection(site, token));
  const [outbox] = useState(() => new Outbox(connection, () => queryClient.invalidateQueries({ queryKey: ["phone"] })));
  const entries = useSyncExternalStore(outbox.subscribe, () => outbox.entries);
  const query = useCoverage(connection, token);
  const siteDetails = useQuery({
    queryKey: ["phone site", site],
    queryFn: () => unwrapResponse(connection.client.GET("/api/v1/sites/{site}/", connection.path)),
    enabled: query.isSuccess,
  }).data;

  if (isAccessError(query.error))
    return <InvalidLinkMessage title="This link has expired" pendingCount={entries.length} />;
  const isOffline = query.isError;
  return (
    <>
      <header className="row between">
        <h1 className="grow">{siteDetails?.name ?? "Labelling"}</h1>
        {siteDetails?.simulated && <Badge>Simulated</Badge>}
        {isOffline ? (
          <Badge tone="warn">
            <CloudOff /> Offline
          </Badge>
        ) : (
          query.data && (
            <Badge tone={query.data.signal.arriving ? "good" : "bad"} dot>
              {query.data.signal.arriving ? "Signal" : "No signal"}
            </Badge>
          )
        )}
      </header>
      <QueryBoundary query={query}>
        {(coverage) => {
          const { current: currentSession } = coverage;
          const isFinished = entries.some((entry) => "end" in entry && entry.session === currentSession?.id);
          const notice = isOffline ? (
            <Notice tone="warn" title="The server is out of reach">
              Keep this page open. Taps are kept on this phone, and sent when it is back.
            </Notice>
          ) : (
            <SignalNotice signal={coverage.signal} tone="bad" />
          );
          return currentSession && currentSession.kind !== "empty" && !isFinished ? (
            <RecordingView
              key={currentSession.id}
              session={currentSession}
              {...{ connection, coverage, outbox, entries, notice }}
            />
          ) : (
            <>
              {notice}
              <SessionMenu connection={connection} coverage={coverage} pendingCount={entries.length} />
            </>
          );
        }}
      </QueryBoundary>
    </>
  );
}
