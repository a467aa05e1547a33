import { useState } from "react";
import { Link } from "react-router";
import type { Schemas } from "../../api/client";
import { Badge, Button, Card, formatCount, SegmentedControl, Table } from "../../ui";
import {
  formatDwell,
  formatFraction,
  formatTimeUsed,
  formatVisits,
  FractionBar,
  type Report,
  type UsageMetrics,
} from "./metrics";

type Room = Schemas["RoomUse"];

const COLLAPSED_ROW_COUNT = 12;
const UNRANKED_LABELS = { badly_sensed: "Observed too little", stairs: "Stairs" };

export const NO_RANKS_MESSAGE = "Rooms are ranked once they have been observed for 70% of the period.";

export const hasRankedRooms = ({ rooms }: Report) => rooms.some(({ rank }) => rank !== null);

const spansBuildings = ({ sites }: Report) => sites.some(({ building }) => building !== sites[0]?.building);

/** Ranked rooms in order, then the unranked ones. */
export const sortByRank = (rooms: Room[], mostUsedFirst = false) =>
  rooms.toSorted(
    (a, b) =>
      Number(a.rank === null) - Number(b.rank === null) || ((a.rank ?? 0) - (b.rank ?? 0)) * (mostUsedFirst ? -1 : 1),
  );

export function RoomName({ room, report, to }: { room: Room; report: Report; to?: string }) {
  const site = report.sites.length > 1 && report.sites.find(({ id }) => id === room.site);
  return (
    <th scope="row" className="name-cell">
      <div className="row">
        {to ? <Link to={to}>{room.name}</Link> : room.name}
        {room.unranked && hasRankedRooms(report) && <Badge>{UNRANKED_LABELS[room.unranked]}</Badge>}
      </div>
      {site && (
        <p className="muted small">
          {site.name}
          {spansBuildings(report) && `, ${site.building_name}`}
        </p>
      )}
    </th>
  );
}

function MetricHeadings() {
  return (
    <>
      <th>Utilisation</th>
      <th className="number">Observed</th>
      <th className="number">Time used</th>
      <th className="number">Visits</th>
      <th className="number">Dwell</th>
    </>
  );
}

function MetricCells({ figures, isMuted }: { figures: UsageMetrics; isMuted?: boolean }) {
  return (
    <>
      <td className="bar-cell">
        <FractionBar fraction={figures.utilisation} isMuted={isMuted} />
      </td>
      <td className="number">{formatFraction(figures.observed_share)}</td>
      <td className="number">{formatTimeUsed(figures)}</td>
      <td className="number">{formatVisits(figures)}</td>
      <td className="number">{formatDwell(figures)}</td>
    </>
  );
}

interface ReportCardProps {
  report: Report;
  /** Returns the URL of the report for `site`, or for its `room`. */
  getReportUrl: (site: string, room?: string) => string;
}

export function RoomsCard({ report, getReportUrl }: ReportCardProps) {
  const [order, setOrder] = useState("least");
  const [isExpanded, setIsExpanded] = useState(false);
  const rooms = sortByRank(report.rooms, order === "most");
  const hasRanks = hasRankedRooms(report);
  const options = [
    { value: "least", label: "Least used" },
    { value: "most", label: "Most used" },
  ];
  return (
    <Card
      title="Rooms"
      description={hasRanks ? undefined : NO_RANKS_MESSAGE}
      actions={hasRanks && <SegmentedControl label="Order" value={order} options={options} onChange={setOrder} />}
    >
      <Table label="Room use">
        <thead>
          <tr>
            <th>Room</th>
            <MetricHeadings />
          </tr>
        </thead>
        <tbody>
          {rooms.slice(0, isExpanded ? undefined : COLLAPSED_ROW_COUNT).map((room) => (
            <tr key={room.id}>
              <RoomName room={room} report={report} to={getReportUrl(room.site, room.id)} />
              <MetricCells figures={room.figures} isMuted={hasRanks && room.rank === null} />
            </tr>
          ))}
        </tbody>
      </Table>
      {rooms.length > COLLAPSED_ROW_COUNT && (
        <div className="row no-print">
          <Button size="small" onClick={() => setIsExpanded(!isExpanded)}>
            {isExpanded ? "Show fewer" : `Show all ${formatCount(rooms.length, "room")}`}
          </Button>
        </div>
      )}
    </Card>
  );
}

export function SitesCard({ report, getReportUrl }: ReportCardProps) {
  return (
    <Card title="Sites">
      <Table label="Site use">
        <thead>
          <tr>
            <th>Site</th>
            <MetricHeadings />
            <th className="number">Uptime</th>
          </tr>
        </thead>
        <tbody>
          {report.sites.map((site) => (
            <tr key={site.id}>
              <th scope="row" className="name-cell">
                <Link to={getReportUrl(site.id)}>{site.name}</Link>
                {spansBuildings(report) && <p className="muted small">{site.building_name}</p>}
              </th>
              <MetricCells figures={site.figures} />
              <td className="number">{formatFraction(site.uptime)}</td>
            </tr>
          ))}
        </tbody>
      </Table>
    </Card>
  );
}
