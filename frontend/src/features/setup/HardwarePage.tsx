import { ArrowRight } from "lucide-react";
import { useSite } from "../../shell/context";
import { ButtonLink, Card, Copyable, Notice, Page, QueryBoundary } from "../../ui";
import { STEP_ACTIONS, useChecklist } from "./checklist";
import "./setup.css";

export default function HardwarePage() {
  const site = useSite();
  return (
    <Page title="Buy and flash the boards" description="You can draw the plan while they are on their way.">
      <QueryBoundary query={useChecklist()}>
        {({ install, next }) => {
          const [page, buttonLabel] = STEP_ACTIONS[next === "hardware" ? "floorplan" : (next ?? "live")];
          return (
            <>
              <Card title="What to buy">
                <ul className="parts">
                  <li>ESP32-S3 or ESP32-C3 boards with 4 MB of flash: about two for each room, 4 to 20 in all.</li>
                  <li>A USB power supply for each board, and one USB cable that carries data.</li>
                  <li>A small computer for the agent, such as a Raspberry Pi, on the same network.</li>
                </ul>
                <p className="muted">
                  The boards all join one 2.4 GHz access point, and measure the signal between them.
                </p>
              </Card>
              <Card title="How to flash them">
                <Notice tone="warn" title="The mesh has not met a real radio yet">
                  It is tested with simulated boards only. Try two boards, and run <code>roomwave-agent check</code>,
                  before you buy for a whole site.
                </Notice>
                <p>On the agent’s computer, install the agent:</p>
                <Copyable label="Install command" text={install} />
                <p>
                  Then run this with your WiFi’s name, and plug in one board after another. Write each id on its board.
                </p>
                <Copyable label="Flash command" text="roomwave-agent flash --ssid WIFI_NAME" />
                <details>
                  <summary>Use RuView, which others have run on real boards</summary>
                  <div className="stack">
                    <p className="muted">
                      Only your access point transmits, so there are fewer links, and seated people are missed more
                      often. It needs ESP32-S3 or C6 boards. Start the agent with{" "}
                      <code className="nowrap">--udp 5005</code>.
                    </p>
                    <Copyable
                      label="RuView flash command"
                      text="roomwave-agent flash --firmware ruview --ssid WIFI_NAME --bssid ACCESS_POINT_MAC --agent AGENT_IP"
                    />
                  </div>
                </details>
              </Card>
              <div className="row">
                <ButtonLink variant="primary" to={`/sites/${site.id}/${page}`}>
                  {buttonLabel} <ArrowRight />
                </ButtonLink>
              </div>
            </>
          );
        }}
      </QueryBoundary>
    </Page>
  );
}
