import { useState } from "react";
import { usePermissions, type Organisation } from "../../shell/context";
import { Checkbox, Select, type FormValues } from "../../ui";
import { parseSitesField, SitesField, type ChosenSites } from "./SitesField";

type Role = Organisation["role"];

export const ROLES: Record<Role, { name: string; description: string }> = {
  viewer: { name: "Viewer", description: "Sees which rooms are in use, and reports." },
  labeller: { name: "Labeller", description: "Labels walks, and sees only plans, coverage and link health." },
  manager: { name: "Manager", description: "Sets up sites, trains models, sets alerts and sees positions." },
  admin: { name: "Admin", description: "Also manages sites, members, tokens and privacy." },
  owner: { name: "Owner", description: "Can do everything, including exporting and deleting all data." },
};

export interface Grant {
  role: Role;
  chosen_sites: ChosenSites;
  sees_positions?: boolean;
}

export const parseGrantFields = (values: FormValues) => ({
  role: values.getText("role") as Role,
  sites: values.getText("role") === "owner" ? null : parseSitesField(values),
  sees_positions: values.isChecked("sees_positions"),
});

/** Fields for a role and its site scope. Read the values with `parseGrantFields`. */
export function GrantFields({ current }: { current?: Grant }) {
  const hasPermission = usePermissions();
  const [role, setRole] = useState(current?.role ?? "viewer");
  return (
    <>
      <Select
        label="Role"
        name="role"
        value={role}
        hint={ROLES[role].description}
        onChange={(event) => setRole(event.target.value as Role)}
      >
        {Object.entries(ROLES).map(
          ([value, { name }]) =>
            (value !== "owner" || hasPermission("own")) && (
              <option key={value} value={value}>
                {name}
              </option>
            ),
        )}
      </Select>
      {(role === "viewer" || role === "labeller") && (
        <Checkbox
          label="May see positions and playback"
          name="sees_positions"
          defaultChecked={current?.sees_positions}
          hint={
            role === "viewer"
              ? "Otherwise they see only which rooms are occupied."
              : "This includes room use and reports."
          }
        />
      )}
      {role !== "owner" && <SitesField current={current?.chosen_sites} />}
    </>
  );
}
