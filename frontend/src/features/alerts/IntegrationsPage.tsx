import { Send } from "lucide-react";
import { useState } from "react";
import { api } from "../../api/client";
import { POLLING_OPTIONS } from "../../api/queries";
import { useOrganisationPath } from "../../shell/context";
import { Card, EmptyState, formatCount, formatDateTime, Page, QueryList, SegmentedControl, usePaging } from "../../ui";
import { BrokersCard } from "./BrokersCard";
import { DeliveryAttempts, DeliveryStatus } from "./deliveries";
import { WebhooksCard } from "./WebhooksCard";

export default function IntegrationsPage() {
  return (
    <Page
      title="Integrations"
      description="Pass alerts and room use on to other systems. Alert rules are set in each site."
    >
      <WebhooksCard />
      <BrokersCard />
      <DeliveryLog />
    </Page>
  );
}

function DeliveryLog() {
  const { path } = useOrganisationPath().params;
  const paging = usePaging(20);
  const [statusFilter, setStatusFilter] = useState<"all" | "failed">("all");
  const query = api.useQuery(
    "get",
    "/api/v1/organisations/{organisation}/deliveries/",
    { params: { path, query: { ...paging.query, status: statusFilter === "all" ? undefined : statusFilter } } },
    POLLING_OPTIONS,
  );
  const handleFilterChange = (value: typeof statusFilter) => {
    setStatusFilter(value);
    paging.setOffset(0);
  };
  return (
    <Card
      title="Delivery log"
      actions={
        <SegmentedControl
          label="Show"
          value={statusFilter}
          onChange={handleFilterChange}
          options={[
            { value: "all", label: "All" },
            { value: "failed", label: "Failed" },
          ]}
        />
      }
    >
      <QueryList
        label="Deliveries"
        query={query}
        paging={paging}
        empty={
          <EmptyState icon={Send} title={statusFilter === "all" ? "Nothing sent yet" : "Nothing has failed"}>
            Alerts and tests are listed here with each attempt. Send a test to see one.
          </EmptyState>
        }
      >
        {(delivery) => (
          <li>
            <div className="list-text">
              <div className="row">
                <strong className="breakable">{delivery.to}</strong>
                <DeliveryStatus delivery={delivery} />
                <span className="muted small">{formatDateTime(delivery.created_at)}</span>
              </div>
              <p>{delivery.message}</p>
              <DeliveryAttempts delivery={delivery} summary={formatCount(delivery.attempts.length, "attempt")} />
            </div>
          </li>
        )}
      </QueryList>
    </Card>
  );
}
