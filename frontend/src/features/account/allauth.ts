/** Client for django-allauth's headless browser API, which is not in Roomwave's OpenAPI document. */
import { useQuery } from "@tanstack/react-query";
import { getCsrfToken } from "../../api/client";
import { ApiError, createNetworkError } from "../../api/errors";

export const ALLAUTH_BASE_PATH = "/api/auth/browser/v1";

interface AllauthResponse<Data> {
  status: number;
  data: Data;
  meta?: { is_authenticated?: boolean; secret?: string; totp_url?: string };
  errors?: { message: string; param?: string }[];
}

export interface Flows {
  flows?: { id: string; is_pending?: boolean }[];
}

/**
 * Throws unless the status is 2xx or `expectedStatus`. allauth also uses 401 to report the next step of a flow, and 404
 * to offer a new authenticator.
 */
export async function requestAllauth<Data = Flows>(
  method: string,
  path: string,
  body?: object,
  expectedStatus?: number,
): Promise<AllauthResponse<Data>> {
  const response = await fetch(ALLAUTH_BASE_PATH + path, {
    method,
    headers: { "Content-Type": "application/json", "X-CSRFToken": getCsrfToken() },
    body: body && JSON.stringify(body),
  }).catch(() => Promise.reject(createNetworkError()));
  const payload: AllauthResponse<Data> = await response.json().catch(() => ({}));
  if (response.ok || response.status === expectedStatus) return payload;
  throw new ApiError(
    response.status,
    payload.errors?.map(({ message, param }) => ({ detail: message, attr: param })) ?? [
      { detail: describeFailure(payload, response.status) },
    ],
  );
}

function describeFailure({ meta }: AllauthResponse<unknown>, status: number) {
  if (status === 429) return "Too many attempts. Wait a few minutes and try again.";
  if (status !== 401) return "Reload the page and try again.";
  // A signed-in user gets 401 once the reauthentication has expired.
  return meta?.is_authenticated
    ? "That took too long. Close this and start again."
    : "You were signed out, so nothing was changed. Sign in and try again.";
}

/** Posts one step of a flow after which the user may still be signed out, which allauth reports as 401. */
export const submitAuthStep = (path: string, body: object) => requestAllauth("POST", path, body, 401);

export const isFlowPending = ({ data }: AllauthResponse<Flows>, flowId: "mfa_authenticate" | "verify_email") =>
  Boolean(data.flows?.some((flow) => flow.id === flowId && flow.is_pending));

interface AuthConfig {
  account: { is_open_for_signup: boolean };
  socialaccount?: { providers: { id: string; name: string }[] };
}

export const useAuthConfig = () =>
  useQuery({ queryKey: ["allauth", "config"], queryFn: () => requestAllauth<AuthConfig>("GET", "/config") }).data?.data;

/** Ends the session. The full page load clears the previous user's cached data. */
export async function signOut(redirectPath = "/sign-in") {
  await requestAllauth("DELETE", "/auth/session", undefined, 401);
  location.assign(redirectPath);
}
