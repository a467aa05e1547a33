import { useQuery, useQueryClient } from "@tanstack/react-query";
import { useEffect, useEffectEvent } from "react";
import { client, unwrapResponse } from "../../api/client";
import { getUnixSeconds } from "../../ui/time";
import { buildScene, TRAIL_DURATION_S } from "./scene";

const BLOCK_DURATION_S = 300;
const REFETCH_INTERVAL_MS = 2000;
/** A moment is stored within this time, unless it is backfilled. */
const STORAGE_DELAY_S = 5;
/** Maximum age of an estimate that still represents the playback time. */
const MAX_ESTIMATE_AGE_S = 2;

export const fetchPositions = (site: string, start: number, end: number) =>
  unwrapResponse(client.GET("/api/v1/sites/{site}/positions/", { params: { path: { site }, query: { start, end } } }));

/** Whether a response from `fetchedAtMs` may have been too early to hold the moment `time`. */
const isAfterFetch = (time: number, fetchedAtMs: number) =>
  fetchedAtMs > 0 && time > fetchedAtMs / 1000 - STORAGE_DELAY_S;

const getBlockQueryOptions = (site: string, blockIndex: number) => ({
  queryKey: ["positions", site, blockIndex],
  queryFn: () =>
    fetchPositions(site, blockIndex * BLOCK_DURATION_S - TRAIL_DURATION_S, (blockIndex + 1) * BLOCK_DURATION_S),
  staleTime: 20_000,
  gcTime: 20_000,
});

/** Returns the scene at `time`. History is fetched in blocks, and the next block is prefetched while `isPlaying`. */
export function usePlaybackScene(site: string, time: number, isPlaying: boolean) {
  const blockIndex = Math.floor(time / BLOCK_DURATION_S);
  const query = useQuery({
    ...getBlockQueryOptions(site, blockIndex),
    refetchInterval: ({ state }) => isAfterFetch(time, state.dataUpdatedAt) && REFETCH_INTERVAL_MS,
  });
  const queryClient = useQueryClient();
  useEffect(() => {
    const nextBlockIndex = blockIndex + 1;
    if (isPlaying && nextBlockIndex * BLOCK_DURATION_S < getUnixSeconds())
      queryClient.prefetchQuery(getBlockQueryOptions(site, nextBlockIndex));
  }, [queryClient, site, blockIndex, isPlaying]);

  const recentEstimates =
    query.data?.estimates.filter((estimate) => estimate.time <= time && estimate.time > time - TRAIL_DURATION_S) ?? [];
  const hasData = recentEstimates.some((estimate) => estimate.time > time - MAX_ESTIMATE_AGE_S);
  const rooms = query.data?.rooms.filter((room) => room.time <= time && room.time > time - MAX_ESTIMATE_AGE_S);
  // A gap in cached data may have been backfilled since.
  const shouldRefetch = !hasData && query.isStale && query.isSuccess;
  const refetchIfStale = useEffectEvent(() => shouldRefetch && query.refetch({ cancelRefetch: false }));
  useEffect(() => void refetchIfStale(), [time]);
  return {
    query,
    isGap: !!query.data && !hasData && !query.isFetching && !isAfterFetch(time, query.dataUpdatedAt),
    scene: hasData ? buildScene(recentEstimates, rooms) : buildScene([]),
  };
}
