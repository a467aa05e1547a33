import { Building2, ChartColumn, Plus } from "lucide-react";
import { api, client, type Schemas } from "../../api/client";
import { KEEP_PREVIOUS_OPTIONS } from "../../api/queries";
import { useIsOrganisationAdmin, useOrganisation, useOrganisationPath } from "../../shell/context";
import {
  ButtonLink,
  Card,
  EmptyState,
  FormButton,
  Input,
  Page,
  QueryList,
  ROW_ACTION_PROPS,
  usePaging,
  type FormValues,
} from "../../ui";
import { ConfirmByName } from "../../ui/ConfirmByName";
import { ImportSiteButton } from "./ImportSiteButton";

type Building = Schemas["Building"];

const parseBuildingForm = (values: FormValues) => ({
  name: values.getText("name"),
  address: values.getText("address"),
});

function BuildingFields({ building }: { building?: Building }) {
  return (
    <>
      <Input label="Name" name="name" defaultValue={building?.name} maxLength={100} required />
      <Input label="Address" name="address" defaultValue={building?.address} hint="Optional." />
    </>
  );
}

export default function BuildingsPage() {
  const path = useOrganisationPath();
  const paging = usePaging();
  const query = api.useQuery(
    "get",
    "/api/v1/organisations/{organisation}/buildings/",
    {
      params: { ...path.params, query: paging.query },
    },
    KEEP_PREVIOUS_OPTIONS,
  );
  return (
    <Page
      title="Buildings"
      description="A building groups sites, and its report adds them up."
      actions={
        useIsOrganisationAdmin() && (
          <>
            <ImportSiteButton />
            <FormButton
              label="Add building"
              button={{ variant: "primary", icon: Plus }}
              title="Add a building"
              submitLabel="Create building"
              onSubmit={(values) =>
                client.POST("/api/v1/organisations/{organisation}/buildings/", {
                  ...path,
                  body: parseBuildingForm(values),
                })
              }
            >
              <BuildingFields />
            </FormButton>
          </>
        )
      }
    >
      <Card>
        <QueryList
          label="Buildings"
          query={query}
          paging={paging}
          empty={
            <EmptyState icon={Building2} title="No buildings yet">
              An admin can add one here, or along with the first site.
            </EmptyState>
          }
        >
          {(building) => <BuildingRow building={building} />}
        </QueryList>
      </Card>
    </Page>
  );
}

function BuildingRow({ building }: { building: Building }) {
  const params = { path: { organisation: useOrganisation().id, id: building.id } };
  const route = "/api/v1/organisations/{organisation}/buildings/{id}/";
  return (
    <li>
      <div className="list-text">
        <strong>{building.name}</strong>
        <p className="muted small">{building.address}</p>
      </div>
      <div className="row">
        <ButtonLink size="small" icon={ChartColumn} to={`${building.id}/report`}>
          Report
        </ButtonLink>
        {useIsOrganisationAdmin() && (
          <>
            <FormButton
              label="Edit"
              button={ROW_ACTION_PROPS}
              title="Edit building"
              submitLabel="Save"
              onSubmit={(values) => client.PATCH(route, { params, body: values.getChanges(parseBuildingForm) })}
            >
              <BuildingFields building={building} />
            </FormButton>
            <ConfirmByName
              label="Delete"
              button={ROW_ACTION_PROPS}
              name={building.name}
              onSubmit={() => client.DELETE(route, { params })}
            >
              Every site in this building goes with it: plans, recordings, models and history.
            </ConfirmByName>
          </>
        )}
      </div>
    </li>
  );
}
