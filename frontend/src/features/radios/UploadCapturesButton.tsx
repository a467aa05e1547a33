import { Upload } from "lucide-react";
import { useState } from "react";
import { client, toMultipartBody, unwrapResponse, type Schemas } from "../../api/client";
import { usePlan } from "../../map/plan";
import { canReceive } from "../../map/radios";
import { useSite } from "../../shell/context";
import { Button, Dialog, FormButton, Input, Notice, Select, showToast, type FormValues } from "../../ui";

const WALK = "walk";
const EMPTY = "empty";
const CHECK_INTERVAL_MS = 1000;
const CHECK_TIMEOUT_MS = 45_000;

/** Creates the label session through which training uses a recording. `labelTarget` is a zone ID, `WALK` or `EMPTY`. */
async function labelRecording(site: string, { id, start, end }: Schemas["Recording"], labelTarget: string) {
  const session = await unwrapResponse(
    client.POST("/api/v1/sites/{site}/label-sessions/", {
      params: { path: { site } },
      body: { recording: id, kind: labelTarget === EMPTY ? EMPTY : WALK },
    }),
  );
  if (labelTarget === WALK || labelTarget === EMPTY) return session.id;
  const { results } = await unwrapResponse(
    client.POST("/api/v1/sites/{site}/label-sessions/{session}/labels/", {
      params: { path: { site, session: session.id } },
      body: { labels: [{ client_id: "whole", kind: "room", zone: labelTarget, start, end }] },
    }),
  );
  if (results[0]?.status === "rejected") throw new Error(results[0].detail);
  return session.id;
}

/** Returns why training may not use the session, if so. Waits for the motion check of an empty recording. */
async function fetchExclusionWarning(site: string, id: string) {
  const deadline = Date.now() + CHECK_TIMEOUT_MS;
  for (;;) {
    const { status, rejection, set_aside } = await unwrapResponse(
      client.GET("/api/v1/sites/{site}/label-sessions/{id}/", { params: { path: { site, id } } }),
    );
    const reason = rejection || set_aside?.detail;
    if (status !== "checking") return reason && `Training will not use it. ${reason}`;
    if (Date.now() > deadline) return "It is still being checked for motion. The Labelling page will show the result.";
    await new Promise((resolve) => setTimeout(resolve, CHECK_INTERVAL_MS));
  }
}

export function UploadCapturesButton() {
  const site = useSite().id;
  const zones = usePlan(site).data?.zones;
  const [warnings, setWarnings] = useState<string[]>([]);
  const handleUpload = async ({ data, getText }: FormValues) => {
    const recording = await unwrapResponse(
      client.POST("/api/v1/sites/{site}/recordings/", { params: { path: { site } }, body: toMultipartBody(data) }),
    );
    const session = await labelRecording(site, recording, getText("label_target")).catch(async (error: unknown) => {
      await client.DELETE("/api/v1/sites/{site}/recordings/{id}/", { params: { path: { site, id: recording.id } } });
      throw error;
    });
    const exclusionWarning = await fetchExclusionWarning(site, session);
    const newWarnings = [...(exclusionWarning ? [exclusionWarning] : []), ...recording.notices];
    setWarnings(newWarnings);
    if (newWarnings.length === 0) showToast("Uploaded. The next training will use it.");
  };
  return (
    <>
      <FormButton
        label="Upload captures"
        button={{ icon: Upload }}
        title="Upload capture files"
        submitLabel="Upload"
        onSubmit={handleUpload}
      >
        <Input label="Name" name="name" maxLength={200} required />
        <CaptureFileFields />
        <Select label="Who was where" name="label_target">
          <option value={WALK}>One person, walking through the site</option>
          <option value={EMPTY}>Nobody was in</option>
          {zones?.map(({ id, name }) => (
            <option key={id} value={id}>
              One person, only in {name}
            </option>
          ))}
        </Select>
      </FormButton>
      {warnings.length > 0 && (
        <Dialog title="Uploaded, with a warning" onClose={() => setWarnings([])}>
          {warnings.map((warning) => (
            <Notice key={warning} tone="warn">
              {warning}
            </Notice>
          ))}
          <Button variant="primary" onClick={() => setWarnings([])}>
            Done
          </Button>
        </Dialog>
      )}
    </>
  );
}

/** The file input, and for each file the receiver that recorded it, preselected where the names are equal. */
function CaptureFileFields() {
  const receivers = usePlan(useSite().id).data?.radios.filter(canReceive) ?? [];
  const [fileNames, setFileNames] = useState<string[]>([]);
  return (
    <>
      <Input
        label="Files"
        name="files"
        type="file"
        multiple
        required
        hint="One for each receiver. ESP32, Nexmon, Intel 5300, Atheros, FeitCSI, PicoScenes or .npz."
        onChange={({ target }) => setFileNames([...(target.files ?? [])].map(({ name }) => name))}
      />
      {fileNames.map((fileName) => {
        const stem = fileName.replace(/(?<=.)\.[^.]*$/, "");
        const match = receivers.find(({ name }) => name.toLowerCase() === stem.toLowerCase());
        return (
          <Select
            key={fileName}
            label={`Receiver of ${fileName}`}
            name="receivers"
            required
            defaultValue={match?.name ?? (receivers.length > 0 ? "" : stem)}
          >
            <option value="">Choose a receiver</option>
            {receivers.map(({ id, name }) => (
              <option key={id} value={name}>
                {name}
              </option>
            ))}
            {!match && <option value={stem}>A new receiver, “{stem}”</option>}
          </Select>
        );
      })}
    </>
  );
}
