import { Activity, CircleX, Moon, PersonStanding, RadioTower, type LucideIcon } from "lucide-react";
import type { Schemas } from "../../api/client";

export type AlertKind = Schemas["AlertKind"];

interface AlertKindConfig {
  label: string;
  icon: LucideIcon;
  explanation: string;
  /** Label, minimum and default of the duration field. */
  minutes?: { label: string; min: number; defaultValue: number };
  /** For room-based kinds: the label of the hours field, and of its default option. */
  hours?: { label: string; defaultLabel: string };
}

export const ALERT_KINDS: Record<AlertKind, AlertKindConfig> = {
  outside_hours: {
    label: "Occupied outside hours",
    icon: Moon,
    explanation: "Someone is in when nobody should be. Holidays lie outside the site's working hours.",
    minutes: { label: "For at least (minutes)", min: 0, defaultValue: 0 },
    hours: { label: "People are expected", defaultLabel: "In the site's working hours" },
  },
  no_movement: {
    label: "No movement",
    icon: PersonStanding,
    explanation: "Nobody has moved for too long. Time that was not observed does not count. It is no safety device.",
    minutes: { label: "For (minutes)", min: 1, defaultValue: 240 },
    hours: { label: "Watch", defaultLabel: "Day and night" },
  },
  radio_silent: {
    label: "Radio silent",
    icon: RadioTower,
    explanation: "A receiver has stopped delivering. Those that fail together make one alert.",
    minutes: { label: "For (minutes)", min: 1, defaultValue: 5 },
  },
  model_drift: {
    label: "Model drifting",
    icon: Activity,
    explanation: "The signal no longer matches what the model learnt.",
  },
  training_failed: { label: "Training failed", icon: CircleX, explanation: "A training ended without a model." },
};
