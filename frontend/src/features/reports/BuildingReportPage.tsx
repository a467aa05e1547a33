import { CalendarDays } from "lucide-react";
import { useParams } from "react-router";
import { api } from "../../api/client";
import { POLLING_OPTIONS } from "../../api/queries";
import { useOrganisation } from "../../shell/context";
import { ButtonLink, Page, QueryBoundary } from "../../ui";
import { PeriodPicker, usePeriod } from "./period";
import { ExportButton, ReportView } from "./ReportView";
import { useReportTimeZone } from "./useReportSubject";

export default function BuildingReportPage() {
  const path = { organisation: useOrganisation().id, building: useParams().building ?? "" };
  const basePath = `/organisations/${path.organisation}/buildings/${path.building}`;
  const { timeZone, isPending } = useReportTimeZone();
  const periodState = usePeriod(timeZone);
  const reportQuery = api.useQuery(
    "get",
    "/api/v1/organisations/{organisation}/buildings/{building}/report/",
    { params: { path, query: periodState.period } },
    { ...POLLING_OPTIONS, enabled: !isPending },
  );
  return (
    <Page
      title={reportQuery.data?.sites[0]?.building_name ?? "Building"}
      description="Room use in this building. Each site counts its own working hours, on its own clock."
      actions={
        <>
          <ButtonLink icon={CalendarDays} to={`${basePath}/monthly`}>
            Monthly report
          </ButtonLink>
          <ExportButton path={`/api/v1${basePath}/report/`} query={periodState.period} />
        </>
      }
    >
      <PeriodPicker periodState={periodState} />
      <QueryBoundary query={reportQuery}>
        {(data) => <ReportView report={data} periodState={periodState} scope="sites" />}
      </QueryBoundary>
    </Page>
  );
}
