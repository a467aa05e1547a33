import { api, type Schemas } from "../api/client";

export type Plan = Schemas["Plan"];

export const usePlan = (site: string) =>
  api.useQuery("get", "/api/v1/sites/{site}/plan/", { params: { path: { site } } });
