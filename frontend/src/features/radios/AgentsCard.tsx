import { Cpu, Plus } from "lucide-react";
import { useState } from "react";
import { api, client, unwrapResponse, type Schemas } from "../../api/client";
import { useSite, useSitePath } from "../../shell/context";
import {
  Badge,
  Button,
  Card,
  Copyable,
  Dialog,
  EmptyState,
  formatCount,
  formatRelativeTime,
  formatTime,
  FormButton,
  Input,
  Notice,
  QueryList,
  ROW_ACTION_PROPS,
  UNPAGED_QUERY,
} from "../../ui";

type Agent = Schemas["Agent"];
type Pairing = Schemas["NewAgent"];

const CLOCK_ERROR_WARNING_S = 2;

export function AgentsCard() {
  const path = useSitePath();
  const params = { ...path.params, query: UNPAGED_QUERY };
  const query = api.useQuery("get", "/api/v1/sites/{site}/agents/", { params }, { refetchInterval: 2000 });
  const [pairing, setPairing] = useState<Pairing>();
  const agentCount = query.data?.count ?? 0;
  return (
    <Card
      title="Agents"
      actions={
        <FormButton
          label="Connect an agent"
          button={{ variant: agentCount ? "secondary" : "primary", icon: Plus }}
          title="Connect an agent"
          submitLabel="Show the command"
          onSubmit={async (values) =>
            setPairing(
              await unwrapResponse(
                client.POST("/api/v1/sites/{site}/agents/", { ...path, body: { name: values.getText("name") } }),
              ),
            )
          }
        >
          <Input
            label="Name"
            name="name"
            defaultValue={`Agent ${agentCount + 1}`}
            hint="For the computer that your receivers are connected to, such as a Raspberry Pi."
            required
          />
        </FormButton>
      }
    >
      <QueryList
        label="Agents"
        query={query}
        empty={
          <EmptyState icon={Cpu} title="No agent yet">
            Press Connect an agent, and you get one line to run on the computer beside your receivers.
          </EmptyState>
        }
      >
        {(agent) => <AgentRow agent={agent} onPairing={setPairing} />}
      </QueryList>
      {pairing && (
        <PairingDialog
          initialAgent={pairing}
          currentAgent={query.data?.results.find(({ id }) => id === pairing.id)}
          onClose={() => setPairing(undefined)}
        />
      )}
    </Card>
  );
}

function AgentRow({ agent, onPairing }: { agent: Agent; onPairing: (pairing: Pairing) => void }) {
  const params = { path: { site: useSite().id, id: agent.id } };
  const pairingMutation = api.useMutation("post", "/api/v1/sites/{site}/agents/{id}/pairing/", {
    onSuccess: (pairing) => onPairing({ ...agent, pairing }),
  });
  const clockError = Math.abs(agent.clock_error_s ?? 0);
  const details = [
    agent.last_seen ? `Last heard ${formatRelativeTime(agent.last_seen)}` : "Its command has not been run yet",
    agent.spooled_packets > 0 && `${formatCount(agent.spooled_packets, "packet")} waiting to upload`,
    agent.dropped_packets > 0 && `${formatCount(agent.dropped_packets, "packet")} dropped`,
    clockError > CLOCK_ERROR_WARNING_S && `Its clock is ${Math.round(clockError)} s out, which is corrected`,
  ];
  return (
    <li>
      <div className="list-text">
        <div className="row">
          <strong>{agent.name}</strong>
          {agent.online ? (
            <Badge tone="good" dot>
              Online
            </Badge>
          ) : agent.last_seen ? (
            <Badge tone="bad" dot>
              Offline
            </Badge>
          ) : (
            <Badge>Not connected</Badge>
          )}
        </div>
        <p className="muted small">{details.filter(Boolean).join(" · ")}</p>
        {agent.online && agent.problems?.map((problem) => <p key={problem}>{problem}</p>)}
      </div>
      <div className="row">
        <Button
          {...ROW_ACTION_PROPS}
          busy={pairingMutation.isPending}
          onClick={() => pairingMutation.mutate({ params })}
        >
          {agent.last_seen ? "Replace computer" : "Show the command"}
        </Button>
        <FormButton
          danger
          label="Remove"
          button={ROW_ACTION_PROPS}
          title={`Remove ${agent.name}?`}
          submitLabel="Remove agent"
          onSubmit={() => client.DELETE("/api/v1/sites/{site}/agents/{id}/", { params })}
        >
          <p>It can no longer upload. Its radios keep their places on the plan, and their history.</p>
        </FormButton>
      </div>
    </li>
  );
}

function PairingDialog({
  initialAgent,
  currentAgent,
  onClose,
}: {
  initialAgent: Pairing;
  currentAgent?: Agent;
  onClose: () => void;
}) {
  const { install, command, expires_at, warning } = initialAgent.pairing;
  const isFirstPairing = !initialAgent.last_seen;
  return (
    <Dialog title={`Start ${initialAgent.name}`} onClose={onClose}>
      <p>On the {isFirstPairing ? "" : "new "}computer beside your receivers, install the agent:</p>
      <Copyable label="Install command" text={install} />
      <p>Then start it. This line works once, until {formatTime(expires_at)}.</p>
      <Copyable label="Agent command" text={command} />
      <p className="muted small">
        It finds mesh boards, and ESP32 boards on USB, by itself. For other radios, add{" "}
        <code className="nowrap">--udp PORT</code> or <code className="nowrap">--file PATH</code>.
      </p>
      {warning && (
        <Notice tone="warn">
          {warning.split("`").map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}
        </Notice>
      )}
      {!isFirstPairing ? (
        <p className="muted">The old computer is shut out as soon as the new one connects.</p>
      ) : currentAgent?.last_seen ? (
        <Notice tone="good" title="Connected">
          Its receivers appear on this page as they are heard.
        </Notice>
      ) : (
        <Notice tone="neutral">Waiting for the agent to connect…</Notice>
      )}
      <Button variant="primary" onClick={onClose}>
        Done
      </Button>
    </Dialog>
  );
}
