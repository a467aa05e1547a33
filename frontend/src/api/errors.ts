export interface ErrorDetail {
  detail: string;
  /** The name of the invalid request field, if any. */
  attr?: string | null;
  code?: string;
}

/** A failed API request. `status` is 0 for a network error. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly details: ErrorDetail[],
  ) {
    super(details.map((error) => error.detail).join(" "));
  }
}

export const createNetworkError = () =>
  new ApiError(0, [{ detail: "The server can't be reached. Check your connection and try again." }]);

export async function parseApiError(response: Response): Promise<ApiError> {
  const body: { errors?: ErrorDetail[] } = await response.json().catch(() => ({}));
  return new ApiError(response.status, body.errors ?? [{ detail: `The server answered ${response.status}.` }]);
}

export const hasStatus = (error: unknown, ...statuses: number[]) =>
  error instanceof ApiError && statuses.includes(error.status);

/** Whether the session, token or permission is no longer valid, or the resource was deleted. */
export const isAccessError = (error: unknown) => hasStatus(error, 401, 403, 404);

export const getErrorMessage = (error: unknown) => (error instanceof Error ? error.message : "Something went wrong.");
