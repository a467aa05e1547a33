import { useEffect, useState } from "react";
import { useSocket } from "../../api/socket";
import { appendEstimates, buildScene, type Estimate, type LiveMessage } from "./scene";

/** The server sends a message at least every 2 s. After this long without one, the map is stale. */
const STALE_TIMEOUT_MS = 6000;

export type LiveStatus = LiveMessage["status"] | "connecting" | "stale";

interface LiveState {
  message: LiveMessage;
  recentEstimates: Estimate[];
  receivedAt: Date;
}

export function useLive(siteId: string) {
  const [liveState, setLiveState] = useState<LiveState>();
  const [isTimedOut, setIsTimedOut] = useState(false);
  const isDisconnected = useSocket<LiveMessage>(`sites/${siteId}/live/`, (message) => {
    setIsTimedOut(false);
    setLiveState((previous) => ({
      message,
      recentEstimates: appendEstimates(previous?.recentEstimates ?? [], message.estimates),
      receivedAt: new Date(),
    }));
  });

  useEffect(() => {
    const timer = setTimeout(() => setIsTimedOut(true), STALE_TIMEOUT_MS);
    return () => clearTimeout(timer);
  }, [liveState]);

  const status: LiveStatus = isTimedOut || isDisconnected ? "stale" : (liveState?.message.status ?? "connecting");
  const scene =
    liveState && status === "live"
      ? {
          ...buildScene(liveState.recentEstimates, liveState.message.rooms),
          truth: liveState.message.truth,
        }
      : buildScene([]);
  return {
    status,
    scene,
    message: status === "live" ? liveState?.message : undefined,
    lastMessageAt: liveState?.receivedAt,
  };
}
