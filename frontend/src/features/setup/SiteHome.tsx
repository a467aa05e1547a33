import { Navigate } from "react-router";
import { usePermissions } from "../../shell/context";
import { QueryBoundary } from "../../ui";
import { isTrained, useChecklist } from "./checklist";

/** Redirects to the site's default page for the user's permissions. */
export default function SiteHome() {
  const hasPermission = usePermissions();
  return hasPermission("manage") ? (
    <ManagerRedirect />
  ) : (
    <Navigate to={hasPermission("view_use") ? "live" : "labelling"} replace />
  );
}

function ManagerRedirect() {
  return (
    <QueryBoundary query={useChecklist()}>
      {(checklist) => <Navigate to={isTrained(checklist) ? "live" : "setup"} replace />}
    </QueryBoundary>
  );
}
