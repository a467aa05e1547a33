import { api, type Schemas } from "../../api/client";
import { useSitePath } from "../../shell/context";

type Checklist = Schemas["Checklist"];
export type Step = Checklist["steps"][number];

/** The target page and button label of each step. */
export const STEP_ACTIONS: Record<Step["key"], [page: string, action: string]> = {
  hardware: ["hardware", "See what to buy"],
  floorplan: ["plan", "Upload a floorplan"],
  rooms: ["plan", "Trace the rooms"],
  radios: ["plan", "Place the radios"],
  agent: ["radios", "Connect an agent"],
  match: ["matching", "Match the boards"],
  walk: ["labelling", "Start labelling"],
  empty: ["labelling", "Record the empty site"],
  train: ["models", "Open models"],
  live: ["live", "Open the live map"],
};

/** A floorplan step that is not optional has its picture already, and lacks only the scale. */
export const getStepAction = ({ key, optional }: Step) =>
  key === "floorplan" && !optional ? (["plan", "Set the scale"] as const) : STEP_ACTIONS[key];

export const isTrained = ({ steps }: Checklist) => steps.some(({ key, done }) => key === "train" && done);

/** Polls while the checklist is incomplete, because agents and phones also complete steps. */
export const useChecklist = () =>
  api.useQuery("get", "/api/v1/sites/{site}/checklist/", useSitePath(), {
    refetchInterval: ({ state }) => Boolean(state.data?.next) && 4000,
  });
