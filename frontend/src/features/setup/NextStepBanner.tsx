import { Link, useMatch } from "react-router";
import { useSite } from "../../shell/context";
import { isTrained, STEP_ACTIONS, useChecklist } from "./checklist";

/** Shows the next setup step on every page of a site until it has a trained model. */
export function NextStepBanner() {
  const { id } = useSite();
  const setupPageMatch = useMatch("/sites/:site/setup");
  const checklist = useChecklist().data;
  const nextStep = checklist?.steps.find(({ key }) => key === checklist.next);
  if (!checklist || !nextStep || isTrained(checklist) || setupPageMatch) return null;
  return (
    <p className="banner next-step no-print">
      Step {checklist.steps.indexOf(nextStep) + 1} of {checklist.steps.length}:{" "}
      <Link to={`/sites/${id}/${STEP_ACTIONS[nextStep.key][0]}`}>{nextStep.title}</Link>
    </p>
  );
}
