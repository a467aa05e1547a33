/** Display text for audit entries. */
import type { Schemas } from "../../api/client";
import { formatDateTime } from "../../ui/format";
import { describeSites } from "./SitesField";

/** The actions that a verb and a subject label do not describe. */
const ACTION_LABELS: Record<string, string> = {
  "site.bulk_create": "Added from a table:",
  "bulksites.create": "Added sites from a table", // stored by 0.1.0
  "geojson.create": "Imported a plan from GeoJSON",
  "plan.create": "Saved the plan",
  "membership.leave": "Left the organisation",
  "membership.delete": "Removed member",
  "invitation.create": "Invited",
  "invitation.delete": "Withdrew the invitation for",
  "token.delete": "Revoked token",
};

const VERB_LABELS: Record<string, string> = {
  create: "Added",
  update: "Changed",
  delete: "Deleted",
  export: "Exported",
  playback: "Played back",
  activate: "Activated",
  cancel: "Cancelled",
  finish: "Finished",
  accept: "Accepted",
  import: "Imported",
  pair: "Paired",
  pairing: "Made a pairing line for",
  scale: "Set the scale of",
  upload_picture: "Uploaded a picture of",
  roll_back: "Rolled back to",
};

const SUBJECT_LABELS: Record<string, string> = {
  zone: "room",
  membership: "member",
  trainedmodel: "model",
  trainingjob: "",
  labelsession: "label session",
  phonelink: "phone link",
};

/** Returns the display text for an `action` such as `zone.create`. */
export function describeAction(action: string) {
  const [subject = "", verb = ""] = action.split(".");
  const subjectLabel = SUBJECT_LABELS[subject] ?? subject;
  return (
    ACTION_LABELS[action] ??
    (VERB_LABELS[verb] ? `${VERB_LABELS[verb]} ${subjectLabel}` : `${subjectLabel}: ${formatIdentifier(verb)}`)
  );
}

interface Details {
  start?: number;
  end?: number;
  fields?: string[];
  values?: Record<string, unknown>;
  role?: string;
  permissions?: string[];
  sees_positions?: boolean;
  sites?: string[] | null;
  site_names?: string[];
}

export function describeDetails(entry: Schemas["AuditEntry"]) {
  const { start, end, fields = [], values = {}, ...grant }: Details = entry.details;
  if (typeof start === "number" && typeof end === "number") return `${formatDateTime(start)} to ${formatDateTime(end)}`;
  const changes = [...new Set([...Object.keys(values), ...fields])]
    .filter((name) => name !== "name" || values.name !== entry.target || entry.action.endsWith(".update"))
    .map((name) => formatIdentifier(name) + (name in values ? `: ${formatValue(values[name])}` : ""));
  return [...describeGrant(grant), ...changes].filter(Boolean).join(" · ");
}

const describeGrant = ({ role, permissions, sees_positions, sites, site_names }: Details) => [
  role && `role: ${role}`,
  permissions && formatIdentifier(permissions.join(", ")),
  sees_positions && "with positions",
  site_names ? describeSites(site_names) : sites === null && describeSites(null),
];

const formatIdentifier = (identifier: string) => identifier.replaceAll("_", " ");

const formatValue = (value: unknown) => (typeof value === "boolean" ? (value ? "yes" : "no") : String(value));
