import { Boxes, Download, GitCompareArrows, Undo2 } from "lucide-react";
import { useState } from "react";
import { api, client, type Schemas } from "../../api/client";
import { KEEP_PREVIOUS_OPTIONS } from "../../api/queries";
import { useSite, useSitePath } from "../../shell/context";
import {
  Badge,
  Button,
  ButtonLink,
  Card,
  EmptyState,
  formatDateTime,
  formatPercent,
  FormButton,
  Notice,
  Page,
  Pager,
  QueryBoundary,
  ROW_ACTION_PROPS,
  showToast,
  usePaging,
} from "../../ui";
import { useChecklist } from "../setup/checklist";
import { QualityReport } from "./QualityReport";
import { isJobActive, TrainButton, TrainingStatus, useLatestJob } from "./training";

type Model = Schemas["TrainedModel"];

export default function ModelsPage() {
  const site = useSite();
  const path = useSitePath();
  const paging = usePaging(10);
  const query = api.useQuery(
    "get",
    "/api/v1/sites/{site}/models/",
    {
      params: { ...path.params, query: paging.query },
    },
    KEEP_PREVIOUS_OPTIONS,
  );
  const [selectedModelId, setSelectedModelId] = useState<string>();
  const isTraining = isJobActive(useLatestJob());
  const labellingLink = <ButtonLink to={`/sites/${site.id}/labelling`}>Go to labelling</ButtonLink>;

  return (
    <Page
      title="Models"
      description="A model learns from your labelled walks how each room changes the WiFi signal."
      actions={<TrainButton />}
    >
      <TrainingStatus />
      <QueryBoundary query={query}>
        {(page) => {
          const selectedModel = page.results.find(({ id }) => id === selectedModelId) ?? page.results[0];
          if (!selectedModel) {
            return (
              !isTraining && (
                <Card>
                  <EmptyState icon={Boxes} title="No model yet" action={labellingLink}>
                    Label a walk through the site, then press Train. The first usable model goes live by itself.
                  </EmptyState>
                </Card>
              )
            );
          }
          return (
            <>
              <ActiveModelWarning />
              <Card
                title="All models"
                description={page.count > 1 && "A new model replaces the live one only if it proves at least as good."}
                actions={page.count > 1 && <HistoryActions disabled={isTraining} />}
              >
                <ul className="list" aria-label="All models">
                  {page.results.map((model) => (
                    <ModelRow
                      key={model.id}
                      model={model}
                      isSelected={model === selectedModel}
                      onSelect={() => setSelectedModelId(model.id)}
                    />
                  ))}
                </ul>
                <Pager paging={paging} count={page.count} />
              </Card>
              <QualityReport key={selectedModel.id} modelId={selectedModel.id} />
            </>
          );
        }}
      </QueryBoundary>
    </Page>
  );
}

function ActiveModelWarning() {
  const site = useSite();
  const params = { path: { site: site.id }, query: { active: true } };
  const activeModel = api.useQuery("get", "/api/v1/sites/{site}/models/", { params }, { refetchInterval: 10_000 }).data
    ?.results[0];
  const walkStep = useChecklist().data?.steps.find(({ key }) => key === "walk");
  const action = (
    <ButtonLink size="small" to={`/sites/${site.id}/labelling`}>
      Record a walk
    </ButtonLink>
  );
  if (activeModel?.drift) {
    return (
      <Notice tone="warn" title="The signal does not fit the model" action={action}>
        {activeModel.drift} Undo any change, or record anew and train again.
      </Notice>
    );
  }
  if (walkStep && !walkStep.done)
    return (
      <Notice tone="warn" title="This site needs a new walk" action={action}>
        {walkStep.detail}
      </Notice>
    );
  if (activeModel?.outdated) {
    return (
      <Notice tone="warn" title="The live model is outdated">
        The plan has changed since it was trained. Train again to catch up.
      </Notice>
    );
  }
  return null;
}

function HistoryActions({ disabled }: { disabled: boolean }) {
  const path = useSitePath();
  const rollBackMutation = api.useMutation("post", "/api/v1/sites/{site}/models/roll-back/", {
    onSuccess: (model) => showToast(`Model ${model.number} is live again`),
  });
  return (
    <>
      <FormButton
        label="Compare"
        button={{ size: "small", icon: GitCompareArrows, disabled }}
        title="Compare on a check walk"
        submitLabel="Compare now"
        onSubmit={() => client.POST("/api/v1/sites/{site}/models/check/", path)}
      >
        <p>
          A check walk is a short labelled walk that no model trains on. Record one on the Labelling page first. The
          newest model and the live one are then both scored on it.
        </p>
      </FormButton>
      <Button size="small" icon={Undo2} busy={rollBackMutation.isPending} onClick={() => rollBackMutation.mutate(path)}>
        Roll back
      </Button>
    </>
  );
}

function ModelRow({ model, isSelected, onSelect }: { model: Model; isSelected: boolean; onSelect: () => void }) {
  const site = useSite();
  const params = { path: { site: site.id, id: model.id } };
  const activateMutation = api.useMutation("post", "/api/v1/sites/{site}/models/{id}/activate/", {
    onSuccess: () => showToast(`Model ${model.number} is live`),
  });
  return (
    <li>
      <div className="list-text">
        <div className="row">
          <strong>Model {model.number}</strong>
          {model.active ? (
            <Badge tone="good" dot>
              Live
            </Badge>
          ) : model.usable ? (
            <Badge>Not in use</Badge>
          ) : (
            <Badge tone="bad">Not usable</Badge>
          )}
          {model.outdated && <Badge tone="warn">Outdated</Badge>}
        </div>
        <p className="muted small">
          {formatPercent(model.accuracy)} right room
          {model.check_accuracy != null && ` · ${formatPercent(model.check_accuracy)} on the check walk`} · Trained{" "}
          {formatDateTime(model.created_at, site.timezone)}
        </p>
      </div>
      <div className="row">
        {!model.active && model.usable && (
          <Button size="small" busy={activateMutation.isPending} onClick={() => activateMutation.mutate({ params })}>
            Activate
          </Button>
        )}
        {!model.active && (
          <FormButton
            danger
            label="Delete"
            button={ROW_ACTION_PROPS}
            title={`Delete model ${model.number}?`}
            submitLabel="Delete model"
            onSubmit={() => client.DELETE("/api/v1/sites/{site}/models/{id}/", { params })}
          >
            <p>You won't be able to roll back to it. Labels and history stay.</p>
          </FormButton>
        )}
        <Button size="small" variant="quiet" aria-pressed={isSelected} onClick={onSelect}>
          Report
        </Button>
        <ButtonLink
          download
          size="small"
          variant="quiet"
          icon={Download}
          aria-label={`Download model ${model.number}`}
          title="Download"
          to={`/api/v1/sites/${site.id}/models/${model.id}/file/`}
        />
      </div>
    </li>
  );
}
