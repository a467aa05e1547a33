/** Each layout loads one resource and provides it as context to its child routes: user, organisation or site. */
import { useEffect, type ReactNode } from "react";
import { Link, Navigate, Outlet, useLocation, useParams } from "react-router";
import { api } from "../api/client";
import { hasStatus } from "../api/errors";
import { queryClient, useHasStaleData } from "../api/queries";
import { NextStepBanner } from "../features/setup/NextStepBanner";
import { Button, QueryBoundary, ROW_ACTION_PROPS } from "../ui";
import {
  MeContext,
  OrganisationContext,
  SiteContext,
  useIsOrganisationAdmin,
  useMe,
  usePermissions,
  useSite,
  type Permission,
} from "./context";
import { ForbiddenPage, NotFoundPage } from "./errorPages";
import { Sidebar } from "./Sidebar";

const LAST_ORGANISATION_KEY = "organisation";

export function SessionLayout() {
  return (
    <QueryBoundary query={api.useQuery("get", "/api/v1/me/")}>
      {(me) => (
        <MeContext value={me}>
          <Outlet />
        </MeContext>
      )}
    </QueryBoundary>
  );
}

export function SignedInLayout() {
  const { pathname, search } = useLocation();
  const next = pathname === "/" ? "" : `?${new URLSearchParams({ next: pathname + search })}`;
  return useMe().user ? <Outlet /> : <Navigate to={`/sign-in${next}`} replace />;
}

export function HomeRedirect() {
  const { organisations } = useMe();
  const organisation =
    organisations.find(({ id }) => id === localStorage.getItem(LAST_ORGANISATION_KEY)) ?? organisations[0];
  return <Navigate to={organisation ? `/organisations/${organisation.id}` : "/new-organisation"} replace />;
}

function Shell({ organisationId, children }: { organisationId?: string; children: ReactNode }) {
  const organisation = useMe().organisations.find(({ id }) => id === organisationId);
  useEffect(() => {
    if (organisation) localStorage.setItem(LAST_ORGANISATION_KEY, organisation.id);
  }, [organisation]);
  if (!organisation) return <NotFoundPage />;
  return (
    <OrganisationContext value={organisation}>
      <div className="shell">
        <a className="button primary skip-link no-print" href="#content">
          Skip to content
        </a>
        <Sidebar />
        <main id="content" tabIndex={-1}>
          <StaleDataBanner />
          {children}
        </main>
      </div>
    </OrganisationContext>
  );
}

function StaleDataBanner() {
  if (!useHasStaleData()) return null;
  return (
    <p className="banner warn row no-print" role="status">
      <span className="grow">
        <strong>The server is not answering.</strong> What you see may be out of date.
      </span>
      <Button {...ROW_ACTION_PROPS} onClick={() => queryClient.invalidateQueries()}>
        Refresh
      </Button>
    </p>
  );
}

export function OrganisationLayout() {
  const { organisation } = useParams();
  return (
    <Shell organisationId={organisation}>
      <Outlet key={organisation} />
    </Shell>
  );
}

export function SiteLayout() {
  const query = api.useQuery("get", "/api/v1/sites/{site}/", { params: { path: { site: useParams().site ?? "" } } });
  if (hasStatus(query.error, 404)) return <NotFoundPage />;
  return (
    <QueryBoundary query={query}>
      {(site) => (
        <SiteContext value={site}>
          <Shell organisationId={site.organisation}>
            <SiteBanners />
            <Outlet key={site.id} />
          </Shell>
        </SiteContext>
      )}
    </QueryBoundary>
  );
}

function SiteBanners() {
  const site = useSite();
  const hasPermission = usePermissions();
  return (
    <>
      {site.simulated && (
        <p className="banner info">
          <strong>Simulated site.</strong> Its radios, people and figures come from a simulator.
        </p>
      )}
      {hasPermission("manage") && <NextStepBanner />}
      {site.paused && (
        <p className="banner warn no-print">
          <strong>Sensing is paused.</strong> Nothing is being recorded.{" "}
          {hasPermission("administer") && <Link to={`/sites/${site.id}/settings`}>Resume it in Settings</Link>}
        </p>
      )}
    </>
  );
}

export function PermissionGuard({ permission }: { permission: Permission }) {
  return usePermissions()(permission) ? <Outlet /> : <ForbiddenPage />;
}

export function OrganisationAdminGuard() {
  return useIsOrganisationAdmin() ? <Outlet /> : <ForbiddenPage />;
}
