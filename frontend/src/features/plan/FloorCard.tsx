import { ImageUp, Move, Ruler } from "lucide-react";
import { client, toMultipartBody, type Schemas } from "../../api/client";
import { useSite } from "../../shell/context";
import {
  Badge,
  Button,
  Card,
  formatFloorLevel,
  formatFloorTitle,
  FormButton,
  Input,
  ROW_ACTION_PROPS,
  type ButtonProps,
  type FormValues,
} from "../../ui";
import type { Tools } from "./tools";

type Floor = Schemas["Floor"];

const MAX_UPLOAD_BYTES = 25_000_000;

export const useFloorPath = ({ id }: Floor) => ({ params: { path: { site: useSite().id, id } } });

interface UploadButtonProps {
  floor: Floor;
  button: ButtonProps;
  onUploaded: (floorplan: Schemas["Floorplan"] | undefined) => void;
}

export function UploadButton({ floor, button, onUploaded }: UploadButtonProps) {
  const path = useFloorPath(floor);
  return (
    <FormButton
      label={floor.floorplan ? "Replace" : "Upload a floorplan"}
      button={{ icon: ImageUp, ...button }}
      title="Upload a floorplan"
      submitLabel="Upload"
      onSubmit={async ({ data }) => {
        if ((data.get("file") as File).size > MAX_UPLOAD_BYTES)
          throw new Error("This file is over 25 MB. Save a smaller copy.");
        const body = toMultipartBody(data);
        onUploaded((await client.POST("/api/v1/sites/{site}/floors/{id}/picture/", { ...path, body })).data);
      }}
    >
      <Input
        label="Floorplan"
        hint="A PNG, JPEG, WebP, SVG or PDF of up to 25 MB. A straight photo of the fire escape plan will do."
        name="file"
        type="file"
        accept="image/png,image/jpeg,image/webp,image/svg+xml,application/pdf"
        required
      />
      <Input label="Page" hint="Only for a PDF." name="page" type="number" min={1} defaultValue={1} />
    </FormButton>
  );
}

const parseFloorForm = (values: FormValues) => ({
  name: values.getText("name"),
  elevation: values.getText("elevation") ? values.getNumber("elevation") : null,
});

interface FloorCardProps extends Pick<UploadButtonProps, "floor" | "onUploaded"> {
  tools: Tools;
  isOnlyFloor: boolean;
  /** Called before requests that modify the stored plan on the server. */
  saveDraft: () => Promise<void>;
}

export function FloorCard({ floor, tools, isOnlyFloor, saveDraft, onUploaded }: FloorCardProps) {
  const path = useFloorPath(floor);
  const floorplan = floor.floorplan;
  const name = formatFloorTitle(floor);
  const editButton = (
    <FormButton
      label="Edit"
      button={{ ...ROW_ACTION_PROPS, "aria-label": `Edit ${name}` }}
      title={name}
      submitLabel="Save floor"
      onSubmit={(values) =>
        client.PATCH("/api/v1/sites/{site}/floors/{id}/", { ...path, body: values.getChanges(parseFloorForm) })
      }
    >
      <Input
        label="Name"
        name="name"
        defaultValue={floor.name}
        placeholder={formatFloorLevel(floor.level)}
        maxLength={200}
      />
      <Input
        label="Height above the ground floor (m)"
        hint="Left blank, each storey is 3 m."
        name="elevation"
        type="number"
        step="any"
        defaultValue={floor.elevation ?? ""}
      />
    </FormButton>
  );
  return (
    <Card title={name} actions={editButton}>
      {floorplan &&
        (floorplan.scale_set ? (
          <p className="muted">The picture is {(floorplan.width * floorplan.metres_per_pixel).toFixed(1)} m wide.</p>
        ) : (
          <Badge tone="warn">The scale is not set</Badge>
        ))}
      <div className="row">
        {floorplan && (
          <>
            <Button
              size="small"
              icon={Ruler}
              aria-pressed={tools.name === "scale"}
              onClick={() => tools.activateTool("scale")}
            >
              Set scale
            </Button>
            <Button
              size="small"
              icon={Move}
              aria-pressed={tools.name === "slide"}
              onClick={() => tools.activateTool("slide")}
            >
              Line up
            </Button>
          </>
        )}
        <UploadButton floor={floor} button={{ size: "small" }} onUploaded={onUploaded} />
        {floorplan && (
          <FormButton
            danger
            label="Remove"
            button={ROW_ACTION_PROPS}
            title="Remove the picture?"
            submitLabel="Remove picture"
            onSubmit={() => client.DELETE("/api/v1/sites/{site}/floors/{id}/picture/", path)}
          >
            <p>The rooms, doors and radios stay where they are.</p>
          </FormButton>
        )}
        {!isOnlyFloor && (
          <FormButton
            danger
            label="Delete floor"
            button={ROW_ACTION_PROPS}
            title={`Delete ${name}?`}
            submitLabel="Delete"
            onSubmit={() => saveDraft().then(() => client.DELETE("/api/v1/sites/{site}/floors/{id}/", path))}
          >
            <p>Delete its rooms first. Its picture goes with it, and its radios have to be placed again.</p>
          </FormButton>
        )}
      </div>
    </Card>
  );
}
