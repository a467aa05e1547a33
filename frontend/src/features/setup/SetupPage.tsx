import { ArrowRight, Check } from "lucide-react";
import { Link } from "react-router";
import { useSite } from "../../shell/context";
import { Badge, ButtonLink, Card, Notice, Page, Progress, QueryBoundary } from "../../ui";
import { TrainButton, TrainingStatus } from "../models/training";
import { getStepAction, useChecklist, type Step } from "./checklist";
import "./setup.css";

export default function SetupPage() {
  const site = useSite();
  return (
    <Page title="Setup" description="From a box of boards to a live map, one step at a time.">
      <TrainingStatus />
      <QueryBoundary query={useChecklist()}>
        {({ steps, next }) => {
          const doneCount = steps.filter((step) => step.done).length;
          const totalCount = steps.filter((step) => step.done || !step.optional || next !== null).length;
          return (
            <>
              {next === null && (
                <Notice
                  tone="good"
                  title="This site is set up"
                  action={
                    <ButtonLink variant="primary" to={`/sites/${site.id}/live`}>
                      Open the live map
                    </ButtonLink>
                  }
                >
                  Room use is being recorded, and reports fill in as time passes.
                </Notice>
              )}
              <Card title={`${doneCount} of ${totalCount} steps done`}>
                <Progress label="Steps done" value={doneCount / totalCount} />
                <ol className="steps">
                  {steps.map((step, index) => (
                    <StepRow key={step.key} step={step} number={index + 1} isNext={step.key === next} />
                  ))}
                </ol>
              </Card>
            </>
          );
        }}
      </QueryBoundary>
    </Page>
  );
}

function StepRow({ step, number, isNext }: { step: Step; number: number; isNext: boolean }) {
  const [page, buttonLabel] = getStepAction(step);
  const to = `/sites/${useSite().id}/${page}`;
  return (
    <li aria-current={isNext ? "step" : undefined}>
      <span className={step.done ? "step-mark done" : "step-mark"}>
        {step.done ? <Check role="img" aria-label="Done" /> : number}
      </span>
      <div className="stack tight list-text">
        <div className="row">
          <Link to={to}>{step.title}</Link>
          {step.optional && !step.done && <Badge>Optional</Badge>}
        </div>
        {step.detail && <p className="muted">{step.detail}</p>}
      </div>
      {isNext &&
        (step.key === "train" ? (
          <TrainButton />
        ) : (
          <ButtonLink variant="primary" to={to}>
            {buttonLabel} <ArrowRight />
          </ButtonLink>
        ))}
    </li>
  );
}
