import { usePermissions } from "../../shell/context";
import { Page } from "../../ui";
import { AgentsCard } from "./AgentsCard";
import { ReceiversCard } from "./ReceiversCard";
import { RecordingsCard } from "./RecordingsCard";
import { TransmittersCard } from "./TransmittersCard";

export default function RadiosPage() {
  const canManage = usePermissions()("manage");
  return (
    <Page
      title="Radios"
      description="Receivers measure how people change the WiFi signal. An agent, a small program on a computer beside them, uploads what they hear."
    >
      {canManage && <AgentsCard />}
      <ReceiversCard />
      <TransmittersCard />
      {canManage && <RecordingsCard />}
    </Page>
  );
}
