import { api, type Schemas } from "../../api/client";
import { useSite } from "../../shell/context";
import { Badge, UNPAGED_QUERY, type Tone } from "../../ui";

/** A receiver, with the quality metrics of its links. */
export type Link = Schemas["Receiver"];

const LINK_STATES: Record<Link["state"], [Tone, string]> = {
  good: ["good", "Good"],
  poor: ["warn", "Poor"],
  silent: ["bad", "Silent"],
  offline: ["bad", "Offline"],
};

export function useLinks(refetchInterval: number) {
  const params = { path: { site: useSite().id }, query: UNPAGED_QUERY };
  return api.useQuery(
    "get",
    "/api/v1/sites/{site}/receivers/",
    { params },
    { refetchInterval, select: (page) => page.results },
  );
}

export const getLinkTone = (link?: Pick<Link, "state">) => link && LINK_STATES[link.state][0];

/** Returns the ID that `roomwave-agent flash` prints for a mesh node, or another device's hardware ID. */
export const formatBoardId = ({ hardware_id }: Link) => hardware_id.replace(/^mesh:/, "");

export const formatSignal = (rssi: number | null) => (rssi == null ? "–" : `${Math.round(rssi)} dBm`);

export const LinkBadge = ({ link }: { link: Pick<Link, "state"> }) => (
  <Badge tone={getLinkTone(link)} dot>
    {LINK_STATES[link.state][1]}
  </Badge>
);
