import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Badge, Card, Copyable, formatCount, FormButton, FormDialog, QueryBoundary, SecretDialog } from "../../ui";
import { QrCode } from "../../ui/QrCode";
import { requestAllauth } from "./allauth";
import { CodeInput, PasswordInput } from "./fields";

const AUTHENTICATORS_PATH = "/account/authenticators";

interface Authenticator {
  type: string;
  unused_code_count?: number;
}

const requestAuthenticatorApi = <Data,>(method: string, path: string, body?: object) =>
  requestAllauth<Data>(method, AUTHENTICATORS_PATH + path, body);

export function TwoFactorCard() {
  const query = useQuery({
    queryKey: ["allauth", "authenticators"],
    queryFn: () => requestAllauth<Authenticator[]>("GET", AUTHENTICATORS_PATH),
  });
  const [totpSetup, setTotpSetup] = useState<{ secret?: string; totp_url?: string }>();
  const [recoveryCodes, setRecoveryCodes] = useState<string[]>();

  const showRecoveryCodes = async (method: "GET" | "POST") =>
    setRecoveryCodes(
      (await requestAuthenticatorApi<{ unused_codes: string[] }>(method, "/recovery-codes")).data.unused_codes,
    );

  const renderReauthButton = (label: string, warning: string, action: () => Promise<unknown>) => (
    <FormButton
      label={label}
      title={label}
      submitLabel="Continue"
      onSubmit={async (values) => {
        await requestAllauth("POST", "/auth/reauthenticate", { password: values.getText("password") });
        await action();
      }}
    >
      <p className="muted">{warning}</p>
      <PasswordInput />
    </FormButton>
  );

  return (
    <Card title="Two-factor sign-in" description="Ask for a code from an authenticator app each time you sign in.">
      <QueryBoundary query={query}>
        {({ data }) =>
          data.some(({ type }) => type === "totp") ? (
            <div className="row" key="on">
              <Badge tone="good" dot>
                On
              </Badge>
              <span className="muted grow nowrap">
                {formatCount(
                  data.find(({ type }) => type === "recovery_codes")?.unused_code_count ?? 0,
                  "recovery code",
                )}{" "}
                left
              </span>
              {renderReauthButton("New recovery codes", "The old codes will stop working.", () =>
                showRecoveryCodes("POST"),
              )}
              {renderReauthButton("Turn off", "Your password alone will sign you in.", () =>
                requestAuthenticatorApi("DELETE", "/totp"),
              )}
            </div>
          ) : (
            <div className="row between" key="off">
              <Badge dot>Off</Badge>
              {renderReauthButton("Set up two-factor", "Have an authenticator app ready on your phone.", async () =>
                setTotpSetup((await requestAllauth("GET", `${AUTHENTICATORS_PATH}/totp`, undefined, 404)).meta),
              )}
            </div>
          )
        }
      </QueryBoundary>
      {totpSetup && (
        <FormDialog
          title="Scan this with your authenticator app"
          submitLabel="Turn on"
          onClose={() => setTotpSetup(undefined)}
          onSubmit={async (values) => {
            await requestAuthenticatorApi("POST", "/totp", { code: values.getText("code").replaceAll(" ", "") });
            await showRecoveryCodes("GET");
          }}
        >
          <QrCode label="QR code for your authenticator app" text={totpSetup.totp_url ?? ""} />
          <Copyable label="Key to type in instead" text={totpSetup.secret ?? ""} />
          <CodeInput hint="The six digits that the app now shows." />
        </FormDialog>
      )}
      {recoveryCodes && !totpSetup && (
        <SecretDialog
          title="Keep these recovery codes"
          label="Recovery codes"
          secret={recoveryCodes.join("\n")}
          onClose={() => setRecoveryCodes(undefined)}
        >
          Each signs you in once if you lose your phone. Store them somewhere safe.
        </SecretDialog>
      )}
    </Card>
  );
}
