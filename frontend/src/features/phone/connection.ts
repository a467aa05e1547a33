import createClient from "openapi-fetch";
import { errorMiddleware } from "../../api/client";
import type { paths } from "../../api/schema";
import { getUnixSeconds } from "../../ui/time";

const REQUEST_TIMEOUT_MS = 20_000;

export type Connection = ReturnType<typeof createConnection>;

/**
 * Creates an API client that uses the bearer `token` instead of cookies, and corrects for the device's clock offset.
 */
export function createConnection(site: string, token: string) {
  const headers = { Authorization: `Bearer ${token}` };
  const client = createClient<paths>({
    headers,
    credentials: "omit",
    // Without network coverage a request can hang, which would block the outbox.
    fetch: (request) => fetch(request, { signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) }),
  });
  client.use(errorMiddleware);

  let clockOffsetS = 0;
  return {
    site,
    client,
    headers,
    path: { params: { path: { site } } },
    /** Unix seconds on the server's clock. */
    getServerTime: () => getUnixSeconds() + clockOffsetS,
    /**
     * `server_time` was sampled between request and response, which bounds the clock offset. Clamp it to those bounds.
     */
    async requestWithClockSync<T extends { server_time: number }>(sendRequest: () => Promise<T>): Promise<T> {
      const requestTime = getUnixSeconds();
      const response = await sendRequest();
      clockOffsetS = Math.min(
        Math.max(clockOffsetS, response.server_time - getUnixSeconds()),
        response.server_time - requestTime,
      );
      return response;
    },
  };
}
