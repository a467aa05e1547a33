import { useQueryClient } from "@tanstack/react-query";
import { Sparkles } from "lucide-react";
import { useEffect } from "react";
import { api, type Schemas } from "../../api/client";
import { useSite, useSitePath } from "../../shell/context";
import { Button, formatPercent, Notice, Progress } from "../../ui";

type Job = Schemas["TrainingJob"];

export const isJobActive = (job?: Job) => job?.status === "queued" || job?.status === "running";

export function useLatestJob(): Job | undefined {
  const params = { path: { site: useSite().id }, query: { limit: 1 } };
  const { data } = api.useQuery(
    "get",
    "/api/v1/sites/{site}/training-jobs/",
    { params },
    {
      refetchInterval: ({ state }) => (isJobActive(state.data?.results[0]) ? 700 : 10_000),
    },
  );
  return data?.results[0];
}

export function TrainButton() {
  const path = useSitePath();
  const trainMutation = api.useMutation("post", "/api/v1/sites/{site}/training-jobs/");
  return (
    <Button
      variant="primary"
      icon={Sparkles}
      busy={trainMutation.isPending}
      disabled={isJobActive(useLatestJob())}
      onClick={() => trainMutation.mutate({ ...path, body: {} })}
    >
      Train
    </Button>
  );
}

/** Shows the progress of the latest job while it is active, or its error if it failed. */
export function TrainingStatus() {
  const site = useSite();
  const job = useLatestJob();
  const cancelMutation = api.useMutation("post", "/api/v1/sites/{site}/training-jobs/{id}/cancel/");
  const queryClient = useQueryClient();
  const finishedAt = job?.finished_at;
  useEffect(() => {
    if (finishedAt) queryClient.invalidateQueries(undefined, { cancelRefetch: false });
  }, [queryClient, finishedAt]);

  const activity = job?.kind === "check" ? "Comparing" : "Training";
  if (job?.status === "failed")
    return (
      <Notice tone="bad" title={`${activity} failed`}>
        {job.error}
      </Notice>
    );
  if (!job || !isJobActive(job)) return null;
  return (
    <div className="card">
      <div className="row">
        <div className="grow" role="status">
          <strong>{activity}</strong>
          <p className="muted">{job.status === "queued" ? (job.waiting_for ?? "Starting…") : job.stage}</p>
        </div>
        <span className="number">{formatPercent(job.progress)}</span>
        <Button
          size="small"
          busy={cancelMutation.isPending}
          onClick={() => cancelMutation.mutate({ params: { path: { site: site.id, id: job.id } } })}
        >
          Cancel
        </Button>
      </div>
      <Progress label={`${activity} progress`} value={job.progress} />
    </div>
  );
}
