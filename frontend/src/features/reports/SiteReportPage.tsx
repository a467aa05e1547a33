import { ArrowLeft, CalendarDays } from "lucide-react";
import { lazy, Suspense } from "react";
import { Link, useSearchParams } from "react-router";
import { api } from "../../api/client";
import { POLLING_OPTIONS } from "../../api/queries";
import { usePermissions, useSite } from "../../shell/context";
import { ButtonLink, Page, QueryBoundary } from "../../ui";
import { describeHours } from "./dates";
import { PeriodPicker, usePeriod } from "./period";
import { ExportButton, ReportView } from "./ReportView";

const HeatMapCard = lazy(() => import("./HeatMapCard"));

export default function SiteReportPage() {
  const room = useSearchParams()[0].get("room");
  // Remount per room, or the previous report would show under the new room's name while loading.
  return <SiteReport key={room} room={room} />;
}

function SiteReport({ room }: { room: string | null }) {
  const site = useSite();
  const canManage = usePermissions()("manage");
  const periodState = usePeriod(site.timezone);
  const query = { ...periodState.period, ...(room && { room }) };
  const reportQuery = api.useQuery(
    "get",
    "/api/v1/sites/{site}/report/",
    { params: { path: { site: site.id }, query } },
    POLLING_OPTIONS,
  );
  return (
    <Page
      title={room ? (reportQuery.data?.rooms[0]?.name ?? "Room") : "Room use"}
      description={
        <>
          Working hours are {describeHours(site.working_days, site.working_start, site.working_end)} ({site.timezone}),
          without holidays. {canManage && <Link to={`/sites/${site.id}/settings`}>Change hours</Link>}
        </>
      }
      actions={
        <>
          {room ? (
            <ButtonLink icon={ArrowLeft} to={periodState.buildQueryString({ room: "" })}>
              All rooms
            </ButtonLink>
          ) : (
            <ButtonLink icon={CalendarDays} to={`/sites/${site.id}/reports/monthly`}>
              Monthly report
            </ButtonLink>
          )}
          <ExportButton path={`/api/v1/sites/${site.id}/report/`} query={query} />
        </>
      }
    >
      <PeriodPicker periodState={periodState} />
      <QueryBoundary query={reportQuery}>
        {(data) => (
          <ReportView report={data} periodState={periodState} scope={room ? "room" : "site"}>
            <Suspense>{!room && <HeatMapCard report={data} period={periodState.period} />}</Suspense>
          </ReportView>
        )}
      </QueryBoundary>
    </Page>
  );
}
