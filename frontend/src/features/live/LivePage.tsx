import { useState } from "react";
import { Link } from "react-router";
import { api } from "../../api/client";
import type { Plan } from "../../map/plan";
import { usePermissions, useSite } from "../../shell/context";
import {
  Badge,
  ButtonLink,
  Card,
  formatTime,
  Notice,
  Page,
  QueryBoundary,
  SegmentedControl,
  type Tone,
} from "../../ui";
import { getLinkTone, LinkBadge, useLinks } from "../radios/links";
import { LatenessNotice } from "./LatenessNotice";
import { Playback } from "./Playback";
import { SceneView } from "./SceneView";
import { useLive, type LiveStatus } from "./useLive";

const PLAN_REFETCH_INTERVAL_MS = 10_000;

const MODES = [
  { value: "live", label: "Now" },
  { value: "playback", label: "Playback" },
];

const STATUSES: Record<LiveStatus, [Tone, string]> = {
  connecting: ["neutral", "Connecting…"],
  live: ["good", "Live"],
  stale: ["bad", "Reconnecting…"],
  silent: ["warn", "No signal"],
  paused: ["warn", "Paused"],
  no_model: ["neutral", "Not live yet"],
};

export default function LivePage() {
  const hasPermission = usePermissions();
  const [mode, setMode] = useState("live");
  const planQuery = api.useQuery(
    "get",
    "/api/v1/sites/{site}/plan/",
    { params: { path: { site: useSite().id } } },
    { refetchInterval: PLAN_REFETCH_INTERVAL_MS },
  );
  return (
    <Page
      wide
      title="Live map"
      actions={
        hasPermission("view_positions") && (
          <SegmentedControl label="Time shown" value={mode} options={MODES} onChange={setMode} />
        )
      }
    >
      <QueryBoundary query={planQuery}>
        {(plan) => (mode === "live" ? <RealtimeView plan={plan} /> : <Playback plan={plan} />)}
      </QueryBoundary>
    </Page>
  );
}

function RealtimeView({ plan }: { plan: Plan }) {
  const site = useSite();
  const hasPermission = usePermissions();
  const { status, scene, message, lastMessageAt } = useLive(site.id);
  const fetchedLinks = useLinks(5000).data;
  const links = (status !== "stale" && fetchedLinks) || [];
  const [tone, statusText] = STATUSES[status];
  const renderPageLink = (page: string, text: string) => (
    <ButtonLink size="small" to={`/sites/${site.id}/${page}`}>
      {text}
    </ButtonLink>
  );

  return (
    <>
      {status === "stale" && (
        <Notice tone="bad" title="This map is out of date">
          The server has not been heard from{lastMessageAt && ` since ${formatTime(lastMessageAt)}`}. The map will carry
          on by itself once the connection is back.
        </Notice>
      )}
      {status === "silent" && (
        <Notice tone="warn" title="The radios are silent" action={renderPageLink("radios", "Check the radios")}>
          Nobody can tell which rooms are in use until they are heard again.
        </Notice>
      )}
      {status === "no_model" && (
        <Notice
          title="This site is not live yet"
          action={hasPermission("manage") && renderPageLink("setup", "Continue setup")}
        >
          People appear here once a manager has trained a model.
        </Notice>
      )}
      {message?.drift && (
        <Notice
          tone="warn"
          title="Positions may be wrong"
          action={hasPermission("manage") && renderPageLink("models", "See what to do")}
        >
          {message.drift}
        </Notice>
      )}
      {message && (
        <LatenessNotice plan={plan} message={message} action={renderPageLink("radios", "Check the radios")} />
      )}
      <SceneView
        live
        plan={plan}
        scene={scene}
        status={
          <Badge tone={tone} dot>
            {statusText}
          </Badge>
        }
        getRadioTone={(id) => getLinkTone(links.find((link) => link.radio === id))}
      >
        {links.length > 0 && (
          <Card title="Radios" actions={<Link to={`/sites/${site.id}/radios`}>Details</Link>}>
            <ul className="list">
              {links.map((link) => (
                <li key={link.id}>
                  <span className="grow">{link.name}</span>
                  <LinkBadge link={link} />
                </li>
              ))}
            </ul>
          </Card>
        )}
      </SceneView>
    </>
  );
}
