import { ChartColumn, Download } from "lucide-react";
import { useState, type ReactNode } from "react";
import { Button, ButtonLink, Card, Dialog, EmptyState, Notice, Stat } from "../../ui";
import { DayChart, WeekChart } from "./charts";
import { METRIC_DEFINITIONS, MetricGlossary, type Report } from "./metrics";
import type { Period, PeriodState } from "./period";
import { RoomsCard, SitesCard } from "./tables";

interface ReportViewProps {
  report: Report;
  periodState: PeriodState;
  /** The report's subject. The "sites" scope adds a table of sites. */
  scope: "room" | "site" | "sites";
  /** Shown after the charts. */
  children?: ReactNode;
}

export function ReportView({ report, periodState, scope, children }: ReportViewProps) {
  if (!report.figures.observed_seconds) return <NoDataCard periodState={periodState} />;
  const getReportUrl = (site: string, room = "") =>
    `/sites/${site}/reports${periodState.buildQueryString({ room, site: "" })}`;
  return (
    <>
      {scope === "sites" && report.simulated && <SimulatedNotice />}
      <Card>
        <div className="summary">
          {METRIC_DEFINITIONS.map(({ name, hint, format }) => (
            <Stat key={name} label={name} value={format(report)} hint={hint} />
          ))}
        </div>
      </Card>
      {scope === "sites" && <SitesCard report={report} getReportUrl={getReportUrl} />}
      <div className="grid">
        <DayChart report={report} />
        <WeekChart week={report.week} />
      </div>
      {children}
      {scope !== "room" && <RoomsCard report={report} getReportUrl={getReportUrl} />}
      <Card title="What the figures mean">
        <MetricGlossary />
      </Card>
    </>
  );
}

export function SimulatedNotice() {
  return <Notice>Some of these figures come from a simulated site.</Notice>;
}

function NoDataCard({ periodState: { period, updateParams } }: { periodState: PeriodState }) {
  const isWorkingHours = period.hours === "working";
  return (
    <Card>
      <EmptyState
        icon={ChartColumn}
        title={isWorkingHours ? "Nothing was observed in working hours" : "Nothing was observed in this period"}
        action={isWorkingHours && <Button onClick={() => updateParams({ hours: "all" })}>Show all hours</Button>}
      >
        Figures appear within a minute once a trained model is live and its radios deliver. Until then the time is
        unknown, not empty. You can also choose another period.
      </EmptyState>
    </Card>
  );
}

/** `path` is the report's API path. */
export function ExportButton({ path, query }: { path: string; query: Period & { room?: string } }) {
  const [isOpen, setIsOpen] = useState(false);
  const handleClose = () => setIsOpen(false);
  return (
    <>
      <Button icon={Download} onClick={() => setIsOpen(true)}>
        Export
      </Button>
      {isOpen && (
        <Dialog title="Export as CSV" onClose={handleClose}>
          <p>For the period and hours that you chose. What was not observed is left blank.</p>
          <div className="row">
            {["room", "day"].map((groupBy) => (
              <ButtonLink
                key={groupBy}
                download
                icon={Download}
                to={`${path}csv/?${new URLSearchParams({ ...query, by: groupBy })}`}
                onClick={handleClose}
              >
                A row for each {groupBy}
              </ButtonLink>
            ))}
          </div>
        </Dialog>
      )}
    </>
  );
}
