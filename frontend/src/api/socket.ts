import { useEffect, useEffectEvent, useState } from "react";

const MIN_RETRY_DELAY_MS = 500;
const MAX_RETRY_DELAY_MS = 3000;
/** The server sends a heartbeat every 2 s. A half-open connection (suspend, tunnel) fires no close event. */
const IDLE_TIMEOUT_MS = 15_000;
const POLL_INTERVAL_MS = 1000;

/**
 * Subscribes to the JSON WebSocket at `/ws/${route}` while mounted, reconnecting with exponential backoff. Meanwhile it
 * polls `/api/v1/${route}`, because some proxies block WebSockets, as may iOS with a self-signed certificate. Returns
 * true while both fail.
 */
export function useSocket<Message>(route: string, onMessage: (message: Message) => void): boolean {
  const [isDisconnected, setIsDisconnected] = useState(false);
  const handleMessage = useEffectEvent((message: Message) => {
    setIsDisconnected(false);
    onMessage(message);
  });

  useEffect(() => {
    let socket: WebSocket;
    let timer: number;
    let polling: AbortController | undefined;
    let retryDelayMs = MIN_RETRY_DELAY_MS;
    const resetTimer = (delayMs: number, callback: () => void) => {
      clearTimeout(timer);
      timer = window.setTimeout(callback, delayMs);
    };
    const closeSocket = () => {
      socket.onclose = socket.onmessage = null;
      socket.close();
    };
    const pollUntilAborted = async (signal: AbortSignal) => {
      while (!signal.aborted) {
        const message = await fetchMessage<Message>(`/api/v1/${route}`);
        if (signal.aborted) return;
        if (message) handleMessage(message);
        else setIsDisconnected(true);
        await new Promise((resolve) => setTimeout(resolve, message ? POLL_INTERVAL_MS : MAX_RETRY_DELAY_MS));
      }
    };
    const scheduleReconnect = () => {
      closeSocket();
      if (!polling) {
        polling = new AbortController();
        pollUntilAborted(polling.signal);
      }
      resetTimer(retryDelayMs, connect);
      retryDelayMs = Math.min(2 * retryDelayMs, MAX_RETRY_DELAY_MS);
    };
    const connect = () => {
      socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws/${route}`);
      socket.onclose = scheduleReconnect;
      socket.onmessage = (event) => {
        polling?.abort();
        polling = undefined;
        retryDelayMs = MIN_RETRY_DELAY_MS;
        resetTimer(IDLE_TIMEOUT_MS, scheduleReconnect);
        handleMessage(JSON.parse(event.data));
      };
      resetTimer(IDLE_TIMEOUT_MS, scheduleReconnect);
    };
    connect();
    return () => {
      polling?.abort();
      clearTimeout(timer);
      closeSocket();
    };
  }, [route]);

  return isDisconnected;
}

/** Returns undefined if the request fails or times out. */
const fetchMessage = <Message>(url: string): Promise<Message | undefined> =>
  fetch(url, { signal: AbortSignal.timeout(IDLE_TIMEOUT_MS) })
    .then((response) => (response.ok ? response.json() : undefined))
    .catch(() => undefined);
