import type { Coverage } from "../labelling/sessions";
import type { Connection } from "./connection";
import type { Label } from "./outbox";

/** Props that `RecordingView` passes to `WalkView` and `SurveyView`. */
export interface LabellingProps {
  connection: Connection;
  coverage: Coverage;
  /** The labels that this phone has created in the session, in order, excluding undone ones. */
  createdLabels: Label[];
  /** The labels still in the outbox, which `coverage` does not include yet. */
  unsentLabels: Label[];
  onAddLabel: (label: Omit<Label, "client_id">) => void;
}
