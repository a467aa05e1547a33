import { Pause, Play } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import { api, client, type Schemas } from "../../api/client";
import { useSitePath } from "../../shell/context";
import { Button, Card, Form, formatBytes, Input, QueryBoundary, showToast, Stat } from "../../ui";

const PRIVACY_PATH = "/api/v1/sites/{site}/privacy/";

const RETENTION_FIELDS = [
  { name: "raw_retention_hours", label: "Raw signal (hours)", hint: "Labelled walks stay until you delete them." },
  { name: "position_retention_days", label: "Positions (days)", hint: "How far back playback goes." },
  { name: "history_retention_days", label: "Room history (days)", hint: "How far back reports go." },
] as const;

type Retention = Pick<Schemas["Privacy"], (typeof RETENTION_FIELDS)[number]["name"]>;

export function PrivacyCards() {
  const path = useSitePath();
  const pauseMutation = api.useMutation("patch", PRIVACY_PATH);
  return (
    <QueryBoundary query={api.useQuery("get", PRIVACY_PATH, path)}>
      {({ paused, storage, ...retention }) => (
        <>
          <Card
            title="Privacy"
            description={
              <>
                Older data is deleted automatically. To store no positions in a room, mark it private on the{" "}
                <Link to="../plan" relative="path">
                  plan
                </Link>
                .
              </>
            }
            actions={
              <Button
                icon={paused ? Play : Pause}
                busy={pauseMutation.isPending}
                onClick={() => pauseMutation.mutate({ ...path, body: { paused: !paused } })}
              >
                {paused ? "Resume sensing" : "Pause sensing"}
              </Button>
            }
          >
            <RetentionForm saved={retention} />
          </Card>
          <Card title="Storage used">
            <div className="grid narrow">
              <Stat label="Raw signal" value={formatBytes(storage.raw_bytes)} />
              <Stat label="Labelled walks" value={formatBytes(storage.labelled_bytes)} />
              <Stat label="Positions" value={formatBytes(storage.position_bytes)} />
              <Stat label="Room history" value={formatBytes(storage.history_bytes)} />
              <Stat label="Models" value={formatBytes(storage.model_bytes)} />
            </div>
          </Card>
        </>
      )}
    </QueryBoundary>
  );
}

function RetentionForm({ saved }: { saved: Retention }) {
  const path = useSitePath();
  const [changes, setChanges] = useState<Partial<Retention>>({});
  const shortensRetention = RETENTION_FIELDS.some(({ name }) => (changes[name] ?? Infinity) < (saved[name] ?? 0));
  return (
    <Form
      danger={shortensRetention}
      submitLabel={shortensRetention ? "Save, and delete older data" : "Save retention"}
      onSubmit={() => client.PATCH(PRIVACY_PATH, { ...path, body: changes })}
      onSuccess={() => {
        setChanges({});
        showToast("Saved");
      }}
    >
      <div className="grid narrow">
        {RETENTION_FIELDS.map((field) => (
          <Input
            key={field.name}
            {...field}
            type="number"
            min={0}
            defaultValue={saved[field.name]}
            onChange={({ target }) => setChanges({ ...changes, [field.name]: target.valueAsNumber })}
            required
          />
        ))}
      </div>
    </Form>
  );
}
