import { Smartphone } from "lucide-react";
import { api } from "../../api/client";
import { useSite, useSitePath } from "../../shell/context";
import { Button, ButtonLink, Copyable, Dialog, formatDateTime, Notice } from "../../ui";
import { QrCode } from "../../ui/QrCode";

export function PhoneButton() {
  const site = useSite();
  const path = useSitePath();
  const { data: link, mutate, reset, isPending } = api.useMutation("post", "/api/v1/sites/{site}/phone-link/");
  return (
    <>
      <Button variant="primary" icon={Smartphone} onClick={() => isPending || mutate(path)}>
        Label with a phone
      </Button>
      {link && (
        <Dialog title="Scan this with the phone's camera" onClose={reset}>
          {link.warning && <Notice tone="warn">{link.warning}</Notice>}
          <div className="phone-code">
            <QrCode label="QR code of the link below" text={link.url} />
          </div>
          <p className="muted">
            Whoever has this link can see the plan and label this site until {formatDateTime(link.expires_at)}, without
            signing in.
          </p>
          <Copyable label="Link for the phone" text={link.url} />
          <ButtonLink to={`/phone/${site.id}#${link.token}`}>Label on this device</ButtonLink>
        </Dialog>
      )}
    </>
  );
}
