import { Plus } from "lucide-react";
import { useState } from "react";
import { useNavigate } from "react-router";
import { client, unwrapResponse } from "../../api/client";
import { useIsOrganisationAdmin, useOrganisationPath } from "../../shell/context";
import { FormButton, Input, QueryBoundary, Select, type FormValues } from "../../ui";
import { BuildingOptions, TimeZoneSelect, useBuildings } from "./fields";

export function AddSiteButton() {
  const path = useOrganisationPath();
  const navigate = useNavigate();
  const buildings = useBuildings().data?.results;
  if (!useIsOrganisationAdmin()) return null;

  // If creating the site fails, its new building remains, and a retry must not create a duplicate.
  const getOrCreateBuilding = async (name: string) =>
    buildings?.find((building) => building.name === name.trim()) ??
    unwrapResponse(client.POST("/api/v1/organisations/{organisation}/buildings/", { ...path, body: { name } }));
  const handleSubmit = async (values: FormValues) => {
    const building = values.getText("building") || (await getOrCreateBuilding(values.getText("building_name"))).id;
    const body = { building, name: values.getText("name"), timezone: values.getText("timezone") };
    const site = await unwrapResponse(client.POST("/api/v1/organisations/{organisation}/sites/", { ...path, body }));
    await navigate(`/sites/${site.id}/setup`);
  };

  return (
    <FormButton
      label="Add site"
      button={{ variant: "primary", icon: Plus }}
      title="Add a site"
      submitLabel="Create site"
      onSubmit={handleSubmit}
    >
      <Input
        label="Site name"
        name="name"
        hint="A floor, a wing or a whole house: whatever one set of radios covers."
        maxLength={100}
        required
      />
      <BuildingField />
      <TimeZoneSelect />
    </FormButton>
  );
}

function BuildingField() {
  const [selectedId, setSelectedId] = useState<string>();
  return (
    <QueryBoundary query={useBuildings()}>
      {({ results }) => {
        const building = selectedId ?? results[0]?.id ?? "";
        return (
          <>
            {results.length > 0 && (
              <Select
                label="Building"
                name="building"
                value={building}
                onChange={(event) => setSelectedId(event.target.value)}
              >
                <BuildingOptions />
                <option value="">A new building…</option>
              </Select>
            )}
            {!building && <Input label="Building name" name="building_name" maxLength={100} required />}
          </>
        );
      }}
    </QueryBoundary>
  );
}
