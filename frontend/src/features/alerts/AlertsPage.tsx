import { BellOff } from "lucide-react";
import { Link } from "react-router";
import { api, type Schemas } from "../../api/client";
import { POLLING_OPTIONS } from "../../api/queries";
import { useIsOrganisationAdmin, useSite } from "../../shell/context";
import { Badge, Card, EmptyState, formatDateTime, formatDuration, Page, QueryList, usePaging } from "../../ui";
import { DeliveryAttempts, DeliveryStatus } from "./deliveries";
import { ALERT_KINDS } from "./kinds";
import { RulesCard } from "./RulesCard";

export default function AlertsPage() {
  const site = useSite();
  const isAdmin = useIsOrganisationAdmin();
  const paging = usePaging(20);
  const query = api.useQuery(
    "get",
    "/api/v1/sites/{site}/alerts/",
    { params: { path: { site: site.id }, query: paging.query } },
    POLLING_OPTIONS,
  );
  return (
    <Page
      title="Alerts"
      description={
        <>
          One event gives one alert, by email and to your{" "}
          {isAdmin ? <Link to={`/organisations/${site.organisation}/integrations`}>webhooks</Link> : "webhooks"}.
        </>
      }
    >
      <RulesCard />
      <Card title="History">
        <QueryList
          label="Alerts"
          query={query}
          paging={paging}
          empty={
            <EmptyState icon={BellOff} title="No alerts so far">
              What the rules above find is listed here, with whom it reached.
            </EmptyState>
          }
        >
          {(alert) => <AlertRow alert={alert} />}
        </QueryList>
      </Card>
    </Page>
  );
}

function AlertRow({ alert }: { alert: Schemas["Alert"] }) {
  const { timezone } = useSite();
  const { label, icon: Icon } = ALERT_KINDS[alert.kind];
  return (
    <li>
      <span className={`alert-icon ${alert.ended_at ? "neutral" : "bad"}`}>
        <Icon />
      </span>
      <div className="list-text">
        <div className="row">
          <strong>{label}</strong>
          {!alert.ended_at && (
            <Badge tone="bad" dot>
              Ongoing
            </Badge>
          )}
          <span className="muted small">
            {formatDateTime(alert.raised_at, timezone)}
            {alert.ended_at &&
              `, for ${formatDuration((Date.parse(alert.ended_at) - Date.parse(alert.raised_at)) / 1000)}`}
          </span>
        </div>
        <p>{alert.message}</p>
        {alert.deliveries.map((delivery) => (
          <DeliveryAttempts
            key={delivery.id}
            delivery={delivery}
            timeZone={timezone}
            summary={
              <>
                {delivery.to} <DeliveryStatus delivery={delivery} />
              </>
            }
          />
        ))}
      </div>
    </li>
  );
}
