import { useEffect, useEffectEvent, useState } from "react";
import type { Connection } from "./connection";
import type { Label } from "./outbox";

/** Returns the server time in Unix seconds, updated every 250 ms. */
export function useServerTime({ getServerTime }: Connection): number {
  const [time, setTime] = useState(getServerTime);
  useEffect(() => {
    const timer = setInterval(() => setTime(getServerTime()), 250);
    return () => clearInterval(timer);
  }, [getServerTime]);
  return time;
}

/**
 * Holds a screen wake lock, and returns false while it is denied. Browsers release the lock when the page is hidden,
 * and iOS grants it only during a user gesture, so it is requested again on each click until it is held.
 */
export function useWakeLock(): boolean {
  const [isDenied, setIsDenied] = useState(false);
  useEffect(() => {
    const controller = new AbortController();
    let sentinel: WakeLockSentinel | undefined;
    async function acquireLock() {
      if (document.hidden || (sentinel && !sentinel.released)) return;
      try {
        const newSentinel = await navigator.wakeLock.request();
        sentinel?.release(); // from a concurrent request
        sentinel = newSentinel;
        if (controller.signal.aborted) sentinel.release();
        setIsDenied(false);
      } catch {
        setIsDenied(true);
      }
    }
    acquireLock();
    for (const type of ["visibilitychange", "click"])
      document.addEventListener(type, acquireLock, { signal: controller.signal });
    return () => {
      controller.abort();
      sentinel?.release();
    };
  }, []);
  return !isDenied;
}

/** The labels that this phone has created in `session`. They persist in localStorage, so that Undo survives a reload. */
export function useCreatedLabels(site: string, session: string): [Label[], (labels: Label[]) => void] {
  const storageKey = `labels ${site}`; // one entry per site, which the next session overwrites
  const [labels, setLabels] = useState<Label[]>(
    () => JSON.parse(localStorage.getItem(storageKey) ?? "{}")[session] ?? [],
  );
  function saveLabels(newLabels: Label[]) {
    localStorage.setItem(storageKey, JSON.stringify({ [session]: newLabels }));
    setLabels(newLabels);
  }
  return [labels, saveLabels];
}

export const vibrate = (durationMs: number) =>
  navigator.userActivation?.hasBeenActive && navigator.vibrate?.(durationMs);

/** Times a fixed-duration label and calls `onComplete` when it ends, so that no label is left open by mistake. */
export function useTimedLabel(connection: Connection, onComplete: (start: number, end: number) => void) {
  const [interval, setLabelInterval] = useState<{ start: number; end: number }>();
  const handleComplete = useEffectEvent(({ start, end }: { start: number; end: number }) => {
    onComplete(start, end);
    setLabelInterval(undefined);
    vibrate(300);
  });
  useEffect(() => {
    if (!interval) return;
    const timer = setTimeout(() => handleComplete(interval), (interval.end - connection.getServerTime()) * 1000);
    return () => clearTimeout(timer);
  }, [connection, interval]);
  return {
    interval,
    begin(delaySeconds: number, durationSeconds: number) {
      const start = connection.getServerTime() + delaySeconds;
      setLabelInterval({ start, end: start + durationSeconds });
    },
    cancel: () => setLabelInterval(undefined),
  };
}
