import { client } from "../../api/client";
import { usePlan, type Plan } from "../../map/plan";
import { usePermissions, useSite } from "../../shell/context";
import { Card, formatCount, FormButton, ROW_ACTION_PROPS, Select } from "../../ui";
import { useLinks, type Link } from "./links";

/** The plan's access points. Each forms a link with every receiver that hears its MAC address. */
export function TransmittersCard() {
  const radios = usePlan(useSite().id).data?.radios ?? [];
  const receivers = useLinks(2000).data ?? [];
  const canManage = usePermissions()("manage");
  const accessPoints = radios.filter(({ role }) => role === "transmitter");
  const unknownMacs = getHeardMacs(receivers).filter((mac) => !radios.some((radio) => radio.mac === mac));
  if (accessPoints.length === 0 || receivers.length === 0) return null;
  return (
    <Card
      title="Access points"
      description="With several, give each its address. Every receiver then has a link to each one that it hears."
    >
      <ul className="list" aria-label="Access points">
        {accessPoints.map((radio) => (
          <li key={radio.id}>
            <div className="list-text">
              <strong>{radio.name}</strong>
              <p className="muted small">{describeAccessPoint(radio, receivers)}</p>
            </div>
            {canManage && unknownMacs.length > 0 && <AddressButton radio={radio} macs={unknownMacs} />}
          </li>
        ))}
      </ul>
    </Card>
  );
}

type Radio = Plan["radios"][number];

const getHeardMacs = (receivers: Link[]) =>
  [...new Set(receivers.flatMap(({ streams }) => streams.map(({ transmitter }) => transmitter)))]
    .filter(Boolean)
    .toSorted();

function describeAccessPoint({ id, mac }: Radio, receivers: Link[]) {
  if (!mac) return "No address yet. A receiver that hears no known address uses its busiest transmitter.";
  const linkCount = receivers.filter(({ links }) =>
    links.some(({ radio, packet_rate }) => radio === id && packet_rate),
  ).length;
  return `${mac} · ${linkCount ? formatCount(linkCount, "link") : "No receiver reports this address"}`;
}

function AddressButton({ radio, macs }: { radio: Radio; macs: string[] }) {
  const params = { path: { site: useSite().id, id: radio.id } };
  return (
    <FormButton
      label="Choose its address"
      button={ROW_ACTION_PROPS}
      title={radio.name}
      submitLabel="Save"
      onSubmit={(values) =>
        client.PATCH("/api/v1/sites/{site}/radios/{id}/", { params, body: { mac: values.getText("mac") } })
      }
    >
      <Select
        label="MAC address"
        name="mac"
        hint="Your receivers hear these. The access point’s label or settings page shows its own, often as BSSID."
      >
        {macs.map((mac) => (
          <option key={mac}>{mac}</option>
        ))}
      </Select>
    </FormButton>
  );
}
