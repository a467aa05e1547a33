import { useMutation } from "@tanstack/react-query";
import { ChartColumn, RefreshCw, X } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import { client, unwrapResponse, type Schemas } from "../../api/client";
import { useOrganisationPath, usePermissions } from "../../shell/context";
import { Button, ButtonLink, Dialog, formatCount, FormButton, IconButton, showToast } from "../../ui";

type Site = Schemas["PortfolioSite"];
export type Selection = Map<string, Site>;

const MAX_COMPARED_SITES = 20;
const TRAINING_BATCH_SITES = 100;

interface SelectionBarProps {
  selection: Selection;
  /** Number of sites that match the filters, across all pages. */
  matchCount: number;
  onSelectAll: () => Promise<void>;
  onClear: () => void;
}

export function SelectionBar({ selection, matchCount, onSelectAll, onClear }: SelectionBarProps) {
  const path = useOrganisationPath();
  const canManage = usePermissions()("manage");
  const selectAllMutation = useMutation({ mutationFn: onSelectAll });
  const [failedSites, setFailedSites] = useState<{ site?: Site; error: string }[]>([]);
  const ids = [...selection.keys()];

  const handleRetrain = async () => {
    const outcomes = [];
    for (let offset = 0; offset < ids.length; offset += TRAINING_BATCH_SITES) {
      const body = { sites: ids.slice(offset, offset + TRAINING_BATCH_SITES) };
      outcomes.push(
        ...(await unwrapResponse(
          client.POST("/api/v1/organisations/{organisation}/training-jobs/", { ...path, body }),
        )),
      );
    }
    const failures = outcomes.flatMap(({ site, error }) => (error ? { site: selection.get(site), error } : []));
    if (failures.length < outcomes.length)
      showToast(`Training ${formatCount(outcomes.length - failures.length, "site")}`);
    setFailedSites(failures);
    onClear();
  };

  return (
    <>
      {ids.length > 0 && (
        <div className="selection-bar row" role="region" aria-label="Selected sites">
          <IconButton label="Clear the selection" size="small" icon={X} onClick={onClear} />
          <div className="row grow">
            <strong role="status">{ids.length.toLocaleString()} selected</strong>
            {ids.length < matchCount && (
              <Button
                size="small"
                variant="quiet"
                busy={selectAllMutation.isPending}
                onClick={() => selectAllMutation.mutate()}
              >
                Select all {matchCount.toLocaleString()}
              </Button>
            )}
          </div>
          {ids.length > 1 && ids.length <= MAX_COMPARED_SITES ? (
            <ButtonLink
              size="small"
              icon={ChartColumn}
              to={`compare?${new URLSearchParams(ids.map((id) => ["site", id]))}`}
            >
              Compare
            </ButtonLink>
          ) : (
            <span className="muted small">Select 2 to {MAX_COMPARED_SITES} to compare</span>
          )}
          {canManage && (
            <FormButton
              label="Retrain"
              button={{ size: "small", icon: RefreshCw }}
              title={`Retrain ${formatCount(ids.length, "site")}?`}
              submitLabel="Start training"
              onSubmit={handleRetrain}
            >
              <p>
                Each site trains on its own labelled walks, and its live map keeps running meanwhile. A model that is
                worse than the active one never goes live.
              </p>
            </FormButton>
          )}
        </div>
      )}
      {failedSites.length > 0 && (
        <Dialog
          title={`${formatCount(failedSites.length, "site")} could not start training`}
          onClose={() => setFailedSites([])}
        >
          <ul className="list">
            {failedSites.map(({ site, error }) => (
              <li key={site?.id}>
                <div className="list-text">
                  <Link to={`/sites/${site?.id}`}>
                    {site?.name}, {site?.building_name}
                  </Link>
                  <p className="muted small">{error}</p>
                </div>
              </li>
            ))}
          </ul>
        </Dialog>
      )}
    </>
  );
}
