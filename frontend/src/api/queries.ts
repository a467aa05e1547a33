import { keepPreviousData, MutationCache, notifyManager, QueryCache, QueryClient } from "@tanstack/react-query";
import { useSyncExternalStore } from "react";
import { showErrorToast } from "../ui/toast";
import { ApiError, hasStatus, isAccessError } from "./errors";

/** Query options that keep the previous page or period on screen while the next one loads. */
export const KEEP_PREVIOUS_OPTIONS = { placeholderData: keepPreviousData };
export const POLLING_OPTIONS = { ...KEEP_PREVIOUS_OPTIONS, refetchInterval: 20_000 };

/** Debounce delay between the last keystroke and the request that it triggers. */
export const INPUT_DEBOUNCE_MS = 200;

/**
 * The layouts' query paths, outermost first. Refetching them after an access error redirects to sign-in or shows the
 * 404 page.
 */
const LAYOUT_PATHS: unknown[] = ["/api/v1/me/", "/api/v1/sites/{site}/"];

const isTransientError = (error: unknown) => error instanceof ApiError && (error.status === 0 || error.status >= 500);

const queryCache = new QueryCache({
  onError(error, { queryKey: [, path] }) {
    if (!isAccessError(error)) return;
    const parentLayoutPaths = LAYOUT_PATHS.includes(path)
      ? LAYOUT_PATHS.slice(0, LAYOUT_PATHS.indexOf(path))
      : LAYOUT_PATHS;
    queryClient.invalidateQueries({ predicate: ({ queryKey }) => parentLayoutPaths.includes(queryKey[1]) });
  },
});

export const queryClient: QueryClient = new QueryClient({
  defaultOptions: {
    queries: {
      staleTime: 2000,
      networkMode: "always",
      refetchOnReconnect: true,
      retry: (failureCount, error) => failureCount < 2 && isTransientError(error),
    },
    mutations: { networkMode: "always" },
  },
  queryCache,
  mutationCache: new MutationCache({
    // Invalidating every query after each mutation costs a few requests, and guarantees that no page is stale.
    onSuccess: () => queryClient.invalidateQueries(),
    onError: (error, _variables, _context, mutation) => {
      queryClient.invalidateQueries(); // a multi-request mutation may have partly succeeded
      // After a 401, the redirect to sign-in unmounts the form that would show the error.
      if (!mutation.meta?.showsError || hasStatus(error, 401)) showErrorToast(error);
    },
  }),
});

const subscribe = (onChange: () => void) => queryCache.subscribe(notifyManager.batchCalls(onChange));

/** Whether any active query has failed with a transient error. */
export const useHasStaleData = () =>
  useSyncExternalStore(subscribe, () =>
    queryCache.findAll({ type: "active" }).some(({ state }) => isTransientError(state.error)),
  );
