import { createContext, use, type Context } from "react";
import type { Schemas } from "../api/client";

export type Me = Schemas["Me"];
export type Organisation = Me["organisations"][number];
export type Permission = Organisation["permissions"][number];
export type Site = Schemas["Site"];

export const MeContext = createContext<Me | null>(null);
export const OrganisationContext = createContext<Organisation | null>(null);
export const SiteContext = createContext<Site | null>(null);

function useRequiredContext<T>(context: Context<T | null>): T {
  const value = use(context);
  if (value === null)
    throw new Error("Missing context provider: the route must be nested in the layout that provides it.");
  return value;
}

export const useMe = () => useRequiredContext(MeContext);
export const useOrganisation = () => useRequiredContext(OrganisationContext);
export const useSite = () => useRequiredContext(SiteContext);

/** Request options with the current site's or organisation's path parameter. */
export const useSitePath = () => ({ params: { path: { site: useSite().id } } });
export const useOrganisationPath = () => ({ params: { path: { organisation: useOrganisation().id } } });

export function usePermissions() {
  const { permissions } = useOrganisation();
  return (permission: Permission) => permissions.includes(permission);
}

/** Whether the user has the `administer` permission without a site restriction. */
export function useIsOrganisationAdmin() {
  const { permissions, sites } = useOrganisation();
  return permissions.includes("administer") && sites === null;
}
