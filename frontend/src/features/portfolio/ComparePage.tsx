import { ArrowLeft, ChartColumn } from "lucide-react";
import { useSearchParams } from "react-router";
import { api } from "../../api/client";
import { POLLING_OPTIONS } from "../../api/queries";
import { useOrganisationPath } from "../../shell/context";
import { ButtonLink, Card, EmptyState, Page, QueryBoundary } from "../../ui";
import { PeriodPicker, usePeriod } from "../reports/period";
import { ReportView } from "../reports/ReportView";

export default function ComparePage() {
  const { path } = useOrganisationPath().params;
  const siteIds = useSearchParams()[0].getAll("site");
  const firstSiteQuery = api.useQuery(
    "get",
    "/api/v1/sites/{site}/",
    { params: { path: { site: siteIds[0] ?? "" } } },
    { enabled: siteIds.length > 0 },
  );
  const periodState = usePeriod(firstSiteQuery.data?.timezone);
  const reportQuery = api.useQuery(
    "get",
    "/api/v1/organisations/{organisation}/comparison/",
    { params: { path, query: { ...periodState.period, site: siteIds } } },
    { ...POLLING_OPTIONS, enabled: !firstSiteQuery.isPending },
  );
  return (
    <Page
      title="Compare sites"
      description="Each site counts its own working hours, on its own clock. The totals and charts cover them all."
      actions={
        <ButtonLink icon={ArrowLeft} to={`/organisations/${path.organisation}`}>
          All sites
        </ButtonLink>
      }
    >
      {siteIds.length ? (
        <>
          <PeriodPicker periodState={periodState} />
          <QueryBoundary query={reportQuery}>
            {(data) => <ReportView report={data} periodState={periodState} scope="sites" />}
          </QueryBoundary>
        </>
      ) : (
        <Card>
          <EmptyState icon={ChartColumn} title="No sites chosen">
            Tick two or more in the list of sites, then press Compare.
          </EmptyState>
        </Card>
      )}
    </Page>
  );
}
