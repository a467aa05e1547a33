import { useQuery } from "@tanstack/react-query";
import { CalendarDays, ChevronLeft, ChevronRight, Printer } from "lucide-react";
import { useSearchParams } from "react-router";
import { Button, Card, EmptyState, IconButton, Page, QueryBoundary, Stat, Table } from "../../ui";
import { getMonthRange, getToday, isDate } from "../../ui/time";
import { DayChart, WeekChart } from "./charts";
import { formatDay } from "./dates";
import { EmailFailuresNotice, EmailScheduleButton } from "./EmailScheduleButton";
import {
  formatFraction,
  formatTimeUsed,
  formatVisits,
  FractionBar,
  METRIC_DEFINITIONS,
  MetricGlossary,
  type Report,
} from "./metrics";
import { SimulatedNotice } from "./ReportView";
import { useReportSubject, useReportTimeZone } from "./useReportSubject";
import { hasRankedRooms, NO_RANKS_MESSAGE, RoomName, sortByRank } from "./tables";

export default function MonthlyReportPage() {
  const { id, site, canSubscribe, fetchReport } = useReportSubject();
  const { timeZone, isPending } = useReportTimeZone();
  const [searchParams, setSearchParams] = useSearchParams();
  const thisMonth = getMonthRange(getToday(timeZone)).start;
  const requestedMonthStart = `${searchParams.get("month")}-01`;
  const monthStart = isDate(requestedMonthStart) ? requestedMonthStart : getMonthRange(thisMonth, -1).start;
  const showMonth = (day: string) => setSearchParams({ month: day.slice(0, 7) }, { replace: true });
  const query = useQuery({
    queryKey: ["monthly", id, monthStart],
    queryFn: () => Promise.all([fetchReport(getMonthRange(monthStart)), fetchReport(getMonthRange(monthStart, -1))]),
    enabled: !isPending,
  });
  const building = site?.building_name ?? query.data?.[0].sites[0]?.building_name;
  const locationName = [site?.name, building].filter(Boolean).join(", ");
  return (
    <Page
      title={`Room use in ${formatDay(monthStart, { month: "long", year: "numeric" })}${monthStart === thisMonth ? ", so far" : ""}`}
      description={`${locationName && `${locationName}. `}Within working hours, without holidays.`}
      actions={
        <div className="row no-print">
          <IconButton
            label="Earlier month"
            icon={ChevronLeft}
            variant="secondary"
            onClick={() => showMonth(getMonthRange(monthStart, -1).start)}
          />
          <IconButton
            label="Later month"
            icon={ChevronRight}
            variant="secondary"
            disabled={monthStart >= thisMonth}
            onClick={() => showMonth(getMonthRange(monthStart, 1).start)}
          />
          {canSubscribe && <EmailScheduleButton />}
          <Button icon={Printer} variant="primary" onClick={() => print()}>
            Print
          </Button>
        </div>
      }
    >
      {canSubscribe && <EmailFailuresNotice />}
      <QueryBoundary query={query}>
        {([currentReport, previousReport]) =>
          currentReport.figures.observed_seconds ? (
            <>
              {!site && currentReport.simulated && <SimulatedNotice />}
              <MonthComparison currentReport={currentReport} previousReport={previousReport} monthStart={monthStart} />
            </>
          ) : (
            <Card>
              <EmptyState
                icon={CalendarDays}
                title="Nothing was observed in this month's working hours"
                action={
                  monthStart !== thisMonth && (
                    <Button onClick={() => showMonth(thisMonth)}>Show this month so far</Button>
                  )
                }
              >
                The report fills in once a trained model is live and its radios deliver.
              </EmptyState>
            </Card>
          )
        }
      </QueryBoundary>
    </Page>
  );
}

function MonthComparison({
  currentReport,
  previousReport,
  monthStart,
}: {
  currentReport: Report;
  previousReport: Report;
  monthStart: string;
}) {
  const formatMonth = (monthOffset: number, month: "long" | "short" = "long") =>
    formatDay(getMonthRange(monthStart, monthOffset).start, { month });
  const hasRanks = hasRankedRooms(currentReport);
  const previousRooms = new Map(previousReport.rooms.map((room) => [room.id, room]));
  return (
    <>
      <Card>
        <div className="summary">
          {METRIC_DEFINITIONS.map(({ name, format }) => (
            <Stat
              key={name}
              label={name}
              value={format(currentReport)}
              hint={`${formatMonth(-1, "short")}: ${format(previousReport)}`}
            />
          ))}
        </div>
      </Card>
      <div className="grid charts">
        <DayChart report={currentReport} />
        <WeekChart week={currentReport.week} />
      </div>
      <div className="may-break">
        <Card
          title={hasRanks ? "Rooms, least used first" : "Rooms"}
          description={
            hasRanks ? "The change in utilisation is given where a room is ranked in both months." : NO_RANKS_MESSAGE
          }
        >
          <Table label="Room use">
            <thead>
              <tr>
                <th>Room</th>
                <th>{formatMonth(0)}</th>
                {[formatMonth(-1), "Change", "Observed", "Time used", "Visits"].map((heading) => (
                  <th key={heading} className="number">
                    {heading}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {sortByRank(currentReport.rooms).map((room) => {
                const previousRoom = previousRooms.get(room.id);
                const [utilisation, previousUtilisation] = [
                  room.figures.utilisation,
                  previousRoom?.figures.utilisation ?? null,
                ];
                return (
                  <tr key={room.id}>
                    <RoomName room={room} report={currentReport} />
                    <td className="bar-cell">
                      <FractionBar fraction={utilisation} isMuted={hasRanks && room.rank === null} />
                    </td>
                    <td className="number">{formatFraction(previousUtilisation)}</td>
                    <td className="number">
                      {room.rank && previousRoom?.rank ? formatChange(previousUtilisation ?? 0, utilisation ?? 0) : "–"}
                    </td>
                    <td className="number">{formatFraction(room.figures.observed_share)}</td>
                    <td className="number">{formatTimeUsed(room.figures)}</td>
                    <td className="number">{formatVisits(room.figures)}</td>
                  </tr>
                );
              })}
            </tbody>
          </Table>
        </Card>
      </div>
      <Card title="What the figures mean">
        <MetricGlossary />
      </Card>
    </>
  );
}

/** Formats the difference of the rounded percentages, so that it matches the two displayed values. */
function formatChange(from: number, to: number) {
  const points = Math.round(to * 100) - Math.round(from * 100);
  return `${points.toLocaleString(undefined, { signDisplay: "exceptZero" })} ${Math.abs(points) === 1 ? "pt" : "pts"}`;
}
