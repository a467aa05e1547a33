import { RadioTower } from "lucide-react";
import { client } from "../../api/client";
import { usePlan, type Plan } from "../../map/plan";
import { canReceive } from "../../map/radios";
import { usePermissions, useSite } from "../../shell/context";
import {
  Badge,
  ButtonLink,
  Card,
  EmptyState,
  formatRelativeTime,
  FormButton,
  QueryBoundary,
  ROW_ACTION_PROPS,
  Select,
  type FormValues,
} from "../../ui";
import { formatBoardId, formatSignal, LinkBadge, useLinks, type Link } from "./links";
import { LinkTable } from "./LinkTable";
import "./radios.css";

export function ReceiversCard() {
  const site = useSite();
  const radios = usePlan(site.id).data?.radios.filter(canReceive) ?? [];
  const query = useLinks(2000);
  const canMatch = usePermissions()("manage") && Boolean(query.data?.length);
  return (
    <Card
      title="Receivers"
      description="Each should read Good before you label a walk."
      actions={
        canMatch && (
          <ButtonLink
            variant={query.data?.every(({ placed }) => placed) ? "secondary" : "primary"}
            to={`/sites/${site.id}/matching`}
          >
            Match boards
          </ButtonLink>
        )
      }
    >
      <QueryBoundary query={query}>
        {(links) => {
          const unlinkedRadios = radios.filter(({ id }) => !links.some(({ radio }) => radio === id));
          return links.length + unlinkedRadios.length === 0 ? (
            <EmptyState icon={RadioTower} title="No receiver heard yet">
              They appear here by themselves once an agent is running.
            </EmptyState>
          ) : (
            <ul className="list" aria-label="Receivers">
              {links.map((link) => (
                <ReceiverRow key={link.id} link={link} radios={radios} />
              ))}
              {unlinkedRadios.map(({ id, name }) => (
                <li key={id}>
                  <div className="list-text">
                    <strong>{name}</strong>
                    <p className="muted small">On the plan, with no board matched to it yet.</p>
                  </div>
                </li>
              ))}
            </ul>
          );
        }}
      </QueryBoundary>
    </Card>
  );
}

function ReceiverRow({ link, radios }: { link: Link; radios: Plan["radios"] }) {
  const metrics = {
    "Packets a second": Math.round(link.packet_rate),
    "Longest gap": link.longest_gap_s == null ? "–" : `${link.longest_gap_s.toFixed(2)} s`,
    Signal: formatSignal(link.rssi),
    Channel: link.channel ?? "–",
    "Damaged records": link.skipped.toLocaleString(),
    "Last packet": link.last_seen ? formatRelativeTime(link.last_seen) : "Never",
  };
  return (
    <li className="receiver">
      <div className="list-text">
        <div className="row">
          <strong>{link.name}</strong>
          <LinkBadge link={link} />
          {!link.placed && <Badge>No place yet</Badge>}
          {link.hardware_id !== link.name && <code className="muted small">{formatBoardId(link)}</code>}
        </div>
        <p className={link.state === "good" ? "muted" : undefined}>{link.diagnosis}</p>
      </div>
      {usePermissions()("manage") && <EditReceiverButton link={link} radios={radios} />}
      <dl>
        {Object.entries(metrics).map(([name, value]) => (
          <div key={name}>
            <dt className="muted small">{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      {link.links.length > 1 && <LinkTable receiver={link} />}
    </li>
  );
}

function EditReceiverButton({ link, radios }: { link: Link; radios: Plan["radios"] }) {
  const params = { path: { site: useSite().id, id: link.id } };
  const transmitterMacs = new Set(
    [link.transmitter, ...link.streams.map(({ transmitter }) => transmitter)].filter(Boolean),
  );
  // `link.radio` is a separate option, because a newly registered receiver is not in the cached plan yet.
  const otherRadios = radios.filter(({ id }) => id !== link.radio);
  const handleSubmit = (values: FormValues) => {
    const getIfChanged = (name: "radio" | "transmitter") =>
      values.getText(name) === link[name] ? undefined : values.getText(name);
    return client.PATCH("/api/v1/sites/{site}/receivers/{id}/", {
      params,
      body: { radio: getIfChanged("radio"), transmitter: getIfChanged("transmitter") },
    });
  };
  return (
    <FormButton label="Edit" button={ROW_ACTION_PROPS} title={link.name} submitLabel="Save" onSubmit={handleSubmit}>
      <p className="muted">
        Hardware <code>{link.hardware_id}</code>
        {link.attached_to && `, read from ${link.attached_to}`}
      </p>
      <Select
        label="Moved to"
        name="radio"
        defaultValue={link.radio}
        hint="For a board that you have carried to another place, which needs a new walk. To correct a wrong match, use Match boards."
      >
        <option value={link.radio}>{link.name}</option>
        {otherRadios.map(({ id, name }) => (
          <option key={id} value={id}>
            {name}
          </option>
        ))}
      </Select>
      <Select
        label="Listens to"
        name="transmitter"
        defaultValue={link.transmitter}
        hint="Choose your own transmitter if a neighbour's is heard too."
      >
        <option value="">Every transmitter on the plan, or else the busiest</option>
        {[...transmitterMacs].map((mac) => (
          <option key={mac}>{mac}</option>
        ))}
      </Select>
    </FormButton>
  );
}
