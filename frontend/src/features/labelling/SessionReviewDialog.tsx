import { Scissors, Trash2, Undo2 } from "lucide-react";
import { useState } from "react";
import { api, client, unwrapResponse, type Schemas } from "../../api/client";
import { KEEP_PREVIOUS_OPTIONS } from "../../api/queries";
import { getSeriesColour, usePalette } from "../../map/palette";
import type { Plan } from "../../map/plan";
import { useSite } from "../../shell/context";
import {
  Badge,
  Button,
  Dialog,
  Form,
  formatMinutesSeconds,
  IconButton,
  Input,
  Notice,
  Pager,
  QueryBoundary,
  Select,
  usePaging,
  type FormValues,
} from "../../ui";
import type { Session } from "./sessions";

type Label = Schemas["Label"];

const LABELS_PATH = "/api/v1/sites/{site}/label-sessions/{session}/labels/";
const LABEL_PATH = "/api/v1/sites/{site}/label-sessions/{session}/labels/{client_id}/";

/** Lists the labels of `session`, with actions to trim, delete and add labels. */
export function SessionReviewDialog({ session, plan, onClose }: { session: Session; plan: Plan; onClose: () => void }) {
  const palette = usePalette();
  const path = { site: useSite().id, session: session.id };
  const paging = usePaging(200);
  const query = api.useQuery("get", LABELS_PATH, { params: { path, query: paging.query } }, KEEP_PREVIOUS_OPTIONS);
  const deleteMutation = api.useMutation("delete", LABEL_PATH);
  const restoreMutation = api.useMutation("post", `${LABEL_PATH}restore/`);
  const [deletedLabels, setDeletedLabels] = useState<Label[]>([]);
  const lastDeletedLabel = deletedLabels.at(-1);
  const [editing, setEditing] = useState<Label | "new">();

  const formatOffset = (time: number) => formatMinutesSeconds(time - session.start);
  const getLabelPath = ({ client_id }: Label) => ({ params: { path: { ...path, client_id } } });
  const getLabelColour = ({ zone }: Label) =>
    zone
      ? getSeriesColour(
          palette,
          plan.zones.findIndex(({ id }) => id === zone),
        )
      : palette.neutral;
  const hasMultiplePeople = ({ start, end }: Label) =>
    session.crowded.some((interval) => interval.start < (end ?? start) && start < interval.end);
  const describeLocation = ({ kind, zone, x, y }: Label) =>
    kind === "empty"
      ? "Nobody in"
      : [plan.zones.find(({ id }) => id === zone)?.name, x !== null && `(${x.toFixed(1)}, ${y?.toFixed(1)})`]
          .filter(Boolean)
          .join(" ");

  const describeLabel = (label: Label) => `${describeLocation(label)} at ${formatOffset(label.start)}`;

  function handleDelete(label: Label) {
    setDeletedLabels([...deletedLabels, label]);
    deleteMutation.mutate(getLabelPath(label));
  }

  function handleRestore(label: Label) {
    restoreMutation.mutate(getLabelPath(label), {
      onSuccess: () => setDeletedLabels((labels) => labels.filter(({ client_id }) => client_id !== label.client_id)),
    });
  }

  const parseTimes = ({ getNumber }: FormValues) => ({
    start: session.start + getNumber("start"),
    end: session.start + getNumber("end"),
  });

  async function handleSubmit(values: FormValues) {
    if (editing && editing !== "new")
      return client.PATCH(LABEL_PATH, { ...getLabelPath(editing), body: values.getChanges(parseTimes) });
    const zone = values.getText("zone") || null;
    const label = {
      client_id: `added-${Date.now()}`,
      kind: zone ? "room" : "empty",
      zone,
      ...parseTimes(values),
    } as const;
    const { results } = await unwrapResponse(client.POST(LABELS_PATH, { params: { path }, body: { labels: [label] } }));
    if (results[0]?.detail) throw new Error(results[0].detail);
  }

  if (editing) {
    const label = editing === "new" ? undefined : editing;
    const toOffsetSeconds = (time?: number | null) => (time ? Number((time - session.start).toFixed(2)) : undefined);
    const closeEditor = () => setEditing(undefined);
    return (
      <Dialog key="editing" title={label ? `Trim: ${describeLocation(label)}` : "Add a label"} onClose={closeEditor}>
        <Form
          submitLabel="Save"
          onSubmit={handleSubmit}
          onSuccess={closeEditor}
          otherActions={<Button onClick={closeEditor}>Cancel</Button>}
        >
          {!label && (
            <Select label="Room" name="zone">
              {plan.zones.map(({ id, name }) => (
                <option key={id} value={id}>
                  {name}
                </option>
              ))}
              <option value="">Nobody in</option>
            </Select>
          )}
          <Input
            label="From second"
            name="start"
            type="number"
            step="any"
            min={0}
            defaultValue={toOffsetSeconds(label?.start)}
            required
          />
          <Input
            label="To second"
            hint="Counted from the session's start."
            name="end"
            type="number"
            step="any"
            min={0}
            defaultValue={toOffsetSeconds(label?.end)}
            required
          />
        </Form>
      </Dialog>
    );
  }

  return (
    <Dialog title={session.name} onClose={onClose}>
      {session.crowded.length > 0 && (
        <Notice tone="warn" title="Someone else was moving too">
          {session.crowded.map(({ start, end }) => `${formatOffset(start)} to ${formatOffset(end)}`).join(", ")}.
          Training leaves that time out.
        </Notice>
      )}
      <QueryBoundary query={query}>
        {(page) => {
          const end =
            session.end ?? Math.max(session.start + 1, ...page.results.map((label) => label.end ?? label.start));
          const getIntervalStyle = (interval: { start: number; end: number | null }) => ({
            left: `${(100 * (interval.start - session.start)) / (end - session.start)}%`,
            width: `${(100 * ((interval.end ?? interval.start) - interval.start)) / (end - session.start)}%`,
          });
          return (
            <>
              <div className="label-strip" role="img" aria-label={`Labels over ${formatOffset(end)}`}>
                {session.crowded.map((interval) => (
                  <span key={interval.start} className="multi-person" style={getIntervalStyle(interval)} />
                ))}
                {page.results.map((label) => (
                  <span
                    key={label.client_id}
                    style={{ ...getIntervalStyle(label), background: getLabelColour(label) }}
                  />
                ))}
              </div>
              {page.count === 0 && <p className="muted">This session has no labels.</p>}
              <ul className="list label-list">
                {page.results.map((label) => {
                  const title = describeLabel(label);
                  return (
                    <li key={label.client_id}>
                      <span className="label-dot" style={{ background: getLabelColour(label) }} />
                      <div className="grow">
                        {describeLocation(label)}
                        {label.rejection && <p className="muted small">Not used: something moved</p>}
                      </div>
                      {hasMultiplePeople(label) && <Badge tone="warn">Not alone</Badge>}
                      <span className="muted number">
                        {formatOffset(label.start)} – {label.end === null ? "never ended" : formatOffset(label.end)}
                      </span>
                      <IconButton
                        label={`Trim ${title}`}
                        icon={Scissors}
                        size="small"
                        onClick={() => setEditing(label)}
                      />
                      <IconButton
                        label={`Delete ${title}`}
                        icon={Trash2}
                        size="small"
                        onClick={() => handleDelete(label)}
                      />
                    </li>
                  );
                })}
              </ul>
              <Pager paging={paging} count={page.count} />
            </>
          );
        }}
      </QueryBoundary>
      {lastDeletedLabel && !deleteMutation.isError && (
        <Notice
          action={
            <Button
              size="small"
              icon={Undo2}
              busy={deleteMutation.isPending || restoreMutation.isPending}
              onClick={() => handleRestore(lastDeletedLabel)}
            >
              Undo
            </Button>
          }
        >
          Deleted {describeLabel(lastDeletedLabel)}.
        </Notice>
      )}
      {session.kind !== "empty" && <Button onClick={() => setEditing("new")}>Add a label</Button>}
    </Dialog>
  );
}
