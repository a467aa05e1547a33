import type { ReactNode } from "react";
import type { Schemas } from "../../api/client";
import { Badge, formatDateTime, showToast } from "../../ui";
import "./alerts.css";

type Delivery = Schemas["Delivery"];

const STATUSES = {
  pending: { label: "Sending", tone: "warn" },
  delivered: { label: "Delivered", tone: "good" },
  failed: { label: "Failed", tone: "bad" },
} as const;

export function showTestResultToast(deliveries: Delivery[]) {
  const failedDelivery = deliveries.find(({ status }) => status !== "delivered");
  if (failedDelivery) showToast(`The test failed. ${failedDelivery.attempts.at(-1)?.result}`, "bad");
  else showToast("The test was delivered");
}

export function DeliveryStatus({ delivery: { status, attempts } }: { delivery: Delivery }) {
  const { label, tone } = STATUSES[status];
  return <Badge tone={tone}>{status === "pending" && attempts.length ? "Retrying" : label}</Badge>;
}

/** A collapsible list of the attempts of `delivery`. */
export function DeliveryAttempts({
  delivery,
  summary,
  timeZone,
}: {
  delivery: Delivery;
  summary: ReactNode;
  timeZone?: string;
}) {
  return (
    <details className="attempts small">
      <summary>{summary}</summary>
      <ul className="muted">
        {delivery.attempts.map(({ time, result }) => (
          <li key={time}>
            {formatDateTime(time, timeZone)}: {result}
          </li>
        ))}
        {delivery.next_attempt_at && <li>Next attempt: {formatDateTime(delivery.next_attempt_at, timeZone)}</li>}
      </ul>
    </details>
  );
}
