import { House, Plus } from "lucide-react";
import { useState } from "react";
import { api, client, type Schemas } from "../../api/client";
import { useOrganisation, useOrganisationPath } from "../../shell/context";
import {
  Badge,
  Button,
  Card,
  Checkbox,
  EmptyState,
  formatRelativeTime,
  FormButton,
  Input,
  QueryList,
  ROW_ACTION_PROPS,
  showToast,
  UNPAGED_QUERY,
  type FormValues,
} from "../../ui";
import { parseSiteField, SiteSelect } from "./SiteSelect";

type Broker = Schemas["Broker"];

const BROKERS_PATH = "/api/v1/organisations/{organisation}/brokers/";

const parseBrokerForm = (values: FormValues) => ({
  host: values.getText("host"),
  tls: values.isChecked("tls"),
  port: values.getNumber("port") || (values.isChecked("tls") ? 8883 : 1883),
  username: values.getText("username"),
  ...(values.getText("password") && { password: values.getText("password") }),
  discovery_prefix: values.getText("discovery_prefix"),
  ...parseSiteField(values.data),
});

export function BrokersCard() {
  const path = useOrganisationPath();
  const query = api.useQuery(
    "get",
    BROKERS_PATH,
    { params: { ...path.params, query: UNPAGED_QUERY } },
    { refetchInterval: 5000 },
  );
  return (
    <Card
      title="MQTT and Home Assistant"
      description="Each room appears in Home Assistant as an occupancy sensor."
      actions={
        <FormButton
          label="Add broker"
          button={{ icon: Plus }}
          title="Add an MQTT broker"
          submitLabel="Connect"
          onSubmit={(values) => client.POST(BROKERS_PATH, { ...path, body: parseBrokerForm(values) })}
        >
          <BrokerFields />
        </FormButton>
      }
    >
      <QueryList
        label="Brokers"
        query={query}
        empty={
          <EmptyState icon={House} title="No broker yet">
            Add yours to switch lights and heating by which rooms are in use.
          </EmptyState>
        }
      >
        {(broker) => <BrokerRow broker={broker} />}
      </QueryList>
    </Card>
  );
}

function BrokerFields({ broker }: { broker?: Broker }) {
  const [tls, setTls] = useState(broker?.tls ?? true);
  return (
    <>
      <div className="grid narrow">
        <Input label="Host" name="host" placeholder="mqtt.example.com" defaultValue={broker?.host} required />
        <Input
          label="Port"
          name="port"
          type="number"
          min={1}
          max={65535}
          placeholder={tls ? "8883" : "1883"}
          defaultValue={broker?.port}
        />
      </div>
      <Checkbox
        label="Use TLS"
        name="tls"
        checked={tls}
        onChange={(event) => setTls(event.target.checked)}
        hint={!tls && "The password and the rooms' states travel unencrypted."}
      />
      <div className="grid narrow">
        <Input label="User name" name="username" autoComplete="off" defaultValue={broker?.username} />
        <Input
          label="Password"
          name="password"
          type="password"
          autoComplete="new-password"
          hint={broker && "Empty keeps it, unless the host changes."}
        />
      </div>
      <SiteSelect label="Rooms of" current={broker} />
      <Input
        label="Discovery prefix"
        name="discovery_prefix"
        defaultValue={broker?.discovery_prefix ?? "homeassistant"}
        required
      />
    </>
  );
}

function BrokerRow({ broker }: { broker: Broker }) {
  const params = { path: { organisation: useOrganisation().id, id: broker.id } };
  const testMutation = api.useMutation("post", `${BROKERS_PATH}{id}/test/`, {
    onSuccess: ({ error }) => (error ? showToast(error, "bad") : showToast("The broker took every message")),
  });
  const [tone, status] = broker.error
    ? (["bad", "Failing"] as const)
    : broker.published_at
      ? (["good", "Publishing"] as const)
      : (["info", "Connecting"] as const);
  return (
    <li>
      <div className="list-text">
        <div className="row">
          <strong className="breakable">
            {broker.host}:{broker.port}
          </strong>
          <Badge tone={tone} dot>
            {status}
          </Badge>
        </div>
        <p className="muted small">
          {broker.site_name ?? "Every site"}
          {broker.published_at && ` · Last published ${formatRelativeTime(broker.published_at)}`}
        </p>
        {broker.error && <p className="small">{broker.error}</p>}
      </div>
      <div className="row">
        <Button {...ROW_ACTION_PROPS} busy={testMutation.isPending} onClick={() => testMutation.mutate({ params })}>
          Publish now
        </Button>
        <FormButton
          label="Edit"
          button={ROW_ACTION_PROPS}
          title="Edit broker"
          submitLabel="Save"
          onSubmit={(values) =>
            client.PATCH(`${BROKERS_PATH}{id}/`, { params, body: values.getChanges(parseBrokerForm) })
          }
        >
          <BrokerFields broker={broker} />
        </FormButton>
        <FormButton
          danger
          label="Delete"
          button={ROW_ACTION_PROPS}
          title={`Delete ${broker.host}?`}
          submitLabel="Delete broker"
          onSubmit={() => client.DELETE(`${BROKERS_PATH}{id}/`, { params })}
        >
          <p>The rooms are withdrawn from it, and disappear from Home Assistant.</p>
        </FormButton>
      </div>
    </li>
  );
}
