import { Table } from "../../ui";
import { formatSignal, LinkBadge, type Link } from "./links";
import { getTransmitterName } from "./motion";

/** The links of a receiver that hears several transmitters, collapsed to a one-line summary. */
export function LinkTable({ receiver }: { receiver: Link }) {
  const goodCount = receiver.links.filter(({ state }) => state === "good").length;
  return (
    <details>
      <summary>
        {goodCount} of {receiver.links.length} links are good
      </summary>
      <Table label={`Links of ${receiver.name}`}>
        <thead>
          <tr>
            <th>From</th>
            <th>State</th>
            <th>Packets a second</th>
            <th>Signal</th>
          </tr>
        </thead>
        <tbody>
          {sortLinks(receiver.links).map((link) => (
            <tr key={link.transmitter}>
              <th scope="row">{getTransmitterName(link)}</th>
              <td>
                <LinkBadge link={link} />
                {link.state !== "good" && <p className="muted small">{link.diagnosis}</p>}
              </td>
              <td>{Math.round(link.packet_rate)}</td>
              <td>{formatSignal(link.rssi)}</td>
            </tr>
          ))}
        </tbody>
      </Table>
    </details>
  );
}

/** Sorts by name, because the API's order by packet rate changes with every report. */
const sortLinks = (links: Link["links"]) =>
  links.toSorted((a, b) => getTransmitterName(a).localeCompare(getTransmitterName(b), undefined, { numeric: true }));
