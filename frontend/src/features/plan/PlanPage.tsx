import { Map as MapIcon } from "lucide-react";
import { useState } from "react";
import { usePlan } from "../../map/plan";
import { FloorSwitch, PlanMap } from "../../map/PlanMap";
import { usePermissions, useSite } from "../../shell/context";
import { Card, EmptyState, Page, QueryBoundary } from "../../ui";
import { ExportGeoJsonButton } from "./dialogs";
import { PlanEditor } from "./PlanEditor";

export default function PlanPage() {
  const site = useSite();
  const query = usePlan(site.id);
  const canEdit = usePermissions()("manage");
  const [level, setLevel] = useState(0);
  const floors = query.data?.floors ?? [];
  const floor = floors.find((candidate) => candidate.level === level) ?? floors[0];

  if (canEdit && query.data && floor)
    return <PlanEditor key={site.id} plan={query.data} floor={floor} onLevelChange={setLevel} />;
  return (
    <Page title="Plan" wide actions={query.data && <ExportGeoJsonButton />}>
      <QueryBoundary query={query}>
        {(plan) =>
          floor && (floor.floorplan || plan.zones.some(({ polygon }) => polygon)) ? (
            <>
              <FloorSwitch plan={plan} level={floor.level} onChange={setLevel} />
              <PlanMap plan={plan} level={floor.level} tall />
            </>
          ) : (
            <Card>
              <EmptyState icon={MapIcon} title="There is no plan yet">
                Ask a manager of this site to upload a floorplan and trace the rooms.
              </EmptyState>
            </Card>
          )
        }
      </QueryBoundary>
    </Page>
  );
}
