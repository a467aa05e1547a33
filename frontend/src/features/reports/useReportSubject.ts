import { use } from "react";
import { useParams } from "react-router";
import { api, client, unwrapResponse, type Schemas } from "../../api/client";
import { SiteContext, useOrganisation, usePermissions } from "../../shell/context";

type Month = { start: string; end: string };
type Subscription = Schemas["SubscriptionRequest"];

const SITE_REPORT_PATH = "/api/v1/sites/{site}/report/";
const BUILDING_REPORT_PATH = "/api/v1/organisations/{organisation}/buildings/{building}/report/";

/** Returns the time zone that defines "today": the current site's, or that of the first site in the URL's building. */
export function useReportTimeZone() {
  const site = use(SiteContext);
  const sitesQuery = api.useQuery(
    "get",
    "/api/v1/organisations/{organisation}/sites/",
    { params: { path: { organisation: useOrganisation().id }, query: { building: useParams().building, limit: 1 } } },
    { enabled: !site },
  );
  return { timeZone: (site ?? sitesQuery.data?.results[0])?.timezone, isPending: !site && sitesQuery.isPending };
}

/**
 * Returns the subject of a monthly report, with its requests: the current site if any, otherwise the URL's building.
 */
export function useReportSubject() {
  const site = use(SiteContext);
  const organisation = useOrganisation();
  const { building = "" } = useParams();
  const canManage = usePermissions()("manage");
  if (site) {
    const path = { site: site.id };
    return {
      id: site.id,
      site,
      canSubscribe: canManage,
      fetchReport: (query: Month) => unwrapResponse(client.GET(SITE_REPORT_PATH, { params: { path, query } })),
      fetchSubscription: () => unwrapResponse(client.GET(`${SITE_REPORT_PATH}subscription/`, { params: { path } })),
      saveSubscription: (body: Subscription) =>
        client.PUT(`${SITE_REPORT_PATH}subscription/`, { params: { path }, body }),
    };
  }
  const path = { organisation: organisation.id, building };
  return {
    id: building,
    site,
    canSubscribe: canManage && organisation.sites === null,
    fetchReport: (query: Month) => unwrapResponse(client.GET(BUILDING_REPORT_PATH, { params: { path, query } })),
    fetchSubscription: () => unwrapResponse(client.GET(`${BUILDING_REPORT_PATH}subscription/`, { params: { path } })),
    saveSubscription: (body: Subscription) =>
      client.PUT(`${BUILDING_REPORT_PATH}subscription/`, { params: { path }, body }),
  };
}
