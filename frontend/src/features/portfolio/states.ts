import type { Schemas } from "../../api/client";
import type { Permission } from "../../shell/context";
import type { Tone } from "../../ui";

export type SiteState = Schemas["SiteState"];

interface SiteStateConfig {
  label: string;
  tone: Tone;
  /** The suggested action: link text, target page of the site, and required permission. */
  action?: { text: string; page: string; permission: Permission };
}

const createModelsAction = (text: string) => ({ text, page: "models", permission: "manage" }) as const;
const RADIOS_ACTION = { text: "Check the radios", page: "radios", permission: "view_plan" } as const;

/** In the server's sort order: problem states first. */
export const SITE_STATES: Record<SiteState, SiteStateConfig> = {
  offline: { label: "Offline", tone: "bad", action: RADIOS_ACTION },
  radio_silent: { label: "Radio silent", tone: "bad", action: RADIOS_ACTION },
  training_failed: { label: "Training failed", tone: "bad", action: createModelsAction("See why") },
  drifting: { label: "Drifting", tone: "warn", action: createModelsAction("See why") },
  outdated: { label: "Model outdated", tone: "warn", action: createModelsAction("Train again") },
  setting_up: { label: "Setting up", tone: "info", action: { text: "Continue", page: "setup", permission: "manage" } },
  training: { label: "Training", tone: "info" },
  paused: { label: "Paused", tone: "neutral" },
  live: { label: "Live", tone: "good" },
};
