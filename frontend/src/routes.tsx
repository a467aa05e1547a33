import type { ComponentType } from "react";
import { createBrowserRouter, Outlet, ScrollRestoration, type RouteObject } from "react-router";
import type { Permission } from "./shell/context";
import {
  HomeRedirect,
  OrganisationAdminGuard,
  OrganisationLayout,
  PermissionGuard,
  SessionLayout,
  SignedInLayout,
  SiteLayout,
} from "./shell/layouts";
import { NotFoundPage, RouteErrorPage } from "./shell/errorPages";
import { Loading } from "./ui";

/** A route whose module is loaded on first navigation. An empty `path` makes it the index route. */
const createLazyRoute = (path: string, load: () => Promise<{ default: ComponentType }>): RouteObject => ({
  ...(path ? { path } : { index: true }),
  lazy: async () => ({ Component: (await load()).default }),
});

const createGuardedRoute = (permission: Permission, ...children: RouteObject[]): RouteObject => ({
  element: <PermissionGuard permission={permission} />,
  children,
});

const organisationRoutes = [
  createLazyRoute("", () => import("./features/portfolio/PortfolioPage")),
  createLazyRoute("account", () => import("./features/account/AccountPage")),
  createLazyRoute("tokens", () => import("./features/organisation/TokensPage")),
  createGuardedRoute(
    "view_use",
    createLazyRoute("compare", () => import("./features/portfolio/ComparePage")),
    createLazyRoute("buildings", () => import("./features/sites/BuildingsPage")),
    createLazyRoute("buildings/:building/report", () => import("./features/reports/BuildingReportPage")),
    createLazyRoute("buildings/:building/monthly", () => import("./features/reports/MonthlyReportPage")),
  ),
  {
    Component: OrganisationAdminGuard,
    children: [
      createLazyRoute("members", () => import("./features/organisation/MembersPage")),
      createLazyRoute("integrations", () => import("./features/alerts/IntegrationsPage")),
      createLazyRoute("audit", () => import("./features/organisation/AuditPage")),
      createLazyRoute("settings", () => import("./features/organisation/OrganisationSettingsPage")),
    ],
  },
];

const siteRoutes = [
  createLazyRoute("", () => import("./features/setup/SiteHome")),
  createLazyRoute("plan", () => import("./features/plan/PlanPage")),
  createLazyRoute("radios", () => import("./features/radios/RadiosPage")),
  createGuardedRoute(
    "label",
    createLazyRoute("labelling", () => import("./features/labelling/LabellingPage")),
  ),
  createGuardedRoute(
    "view_use",
    createLazyRoute("live", () => import("./features/live/LivePage")),
    createLazyRoute("reports", () => import("./features/reports/SiteReportPage")),
    createLazyRoute("reports/monthly", () => import("./features/reports/MonthlyReportPage")),
  ),
  createGuardedRoute(
    "manage",
    createLazyRoute("setup", () => import("./features/setup/SetupPage")),
    createLazyRoute("hardware", () => import("./features/setup/HardwarePage")),
    createLazyRoute("matching", () => import("./features/radios/MatchingPage")),
    createLazyRoute("models", () => import("./features/models/ModelsPage")),
    createLazyRoute("alerts", () => import("./features/alerts/AlertsPage")),
    createLazyRoute("settings", () => import("./features/sites/SiteSettingsPage")),
  ),
];

const signedInRoutes = [
  { index: true, Component: HomeRedirect },
  createLazyRoute("new-organisation", () => import("./features/organisation/NewOrganisationPage")),
  { path: "organisations/:organisation", Component: OrganisationLayout, children: organisationRoutes },
  { path: "sites/:site", Component: SiteLayout, children: siteRoutes },
];

export const router = createBrowserRouter([
  {
    element: (
      <>
        <Outlet />
        <ScrollRestoration getKey={({ pathname }) => pathname} />
      </>
    ),
    ErrorBoundary: RouteErrorPage,
    HydrateFallback: () => <Loading />,
    children: [
      // The phone page authenticates with a bearer token instead of a session.
      createLazyRoute("phone/:siteId", () => import("./features/phone/PhonePage")),
      {
        Component: SessionLayout,
        children: [
          createLazyRoute("sign-in", () => import("./features/account/SignInPage")),
          createLazyRoute("sign-up", () => import("./features/account/SignUpPage")),
          createLazyRoute("reset-password/:key?", () => import("./features/account/ResetPasswordPage")),
          createLazyRoute("verify-email/:key", () => import("./features/account/VerifyEmailPage")),
          createLazyRoute("invitations/:key", () => import("./features/account/InvitationPage")),
          { Component: SignedInLayout, children: signedInRoutes },
        ],
      },
      { path: "*", Component: NotFoundPage },
    ],
  },
]);
