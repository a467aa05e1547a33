import createClient, { type Middleware } from "openapi-fetch";
import createHooks from "openapi-react-query";
import { createNetworkError, parseApiError } from "./errors";
import type { components, paths } from "./schema";

export type Schemas = components["schemas"];

export const getCsrfToken = () => /(?:^|; )csrftoken=([^;]+)/.exec(document.cookie)?.[1] ?? "";

/** Throws an `ApiError` for a non-2xx response or a network failure. */
export const errorMiddleware: Middleware = {
  async onResponse({ response }) {
    if (!response.ok) throw await parseApiError(response);
  },
  onError: ({ request }) => (request.signal.aborted ? undefined : createNetworkError()),
};

export const client = createClient<paths>();

client.use(errorMiddleware, { onRequest: ({ request }) => request.headers.set("X-CSRFToken", getCsrfToken()) });

/** TanStack Query hooks over `client`. */
export const api = createHooks(client);

/** Returns the response body of a `client` request. `errorMiddleware` has already thrown if the request failed. */
export async function unwrapResponse<T>(request: Promise<{ data?: T }>): Promise<T> {
  return (await request).data as T;
}

/** Copies the non-empty fields of `form` into a request body. OpenAPI types files as strings, hence the cast. */
export function toMultipartBody(form: FormData): never {
  const body = new FormData();
  for (const [name, value] of form) if (value !== "") body.append(name, value);
  return body as never;
}
