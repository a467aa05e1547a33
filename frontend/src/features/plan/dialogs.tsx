import { Download, Plus, Upload } from "lucide-react";
import type { Coordinate } from "ol/coordinate";
import { v4 as generateUuid } from "uuid";
import { client, toMultipartBody, unwrapResponse, type Schemas } from "../../api/client";
import { useSite, useSitePath } from "../../shell/context";
import {
  ButtonLink,
  Checkbox,
  formatCount,
  formatFloorLevel,
  FormButton,
  FormDialog,
  Input,
  ROW_ACTION_PROPS,
  Select,
  showToast,
} from "../../ui";
import { useFloorPath } from "./FloorCard";
import { generateUniqueName, isNameTaken, ROOM_DEFAULTS, type PlanElement, type Radio, type Room } from "./elements";
import type { ToolResult } from "./tools";
import type { Draft } from "./useDraft";

interface DraftDialogProps {
  draft: Draft;
  onClose: () => void;
}

export function RoomNameDialog({
  draft,
  onClose,
  toolResult,
  level,
}: DraftDialogProps & { toolResult: ToolResult; level: number }) {
  const isStairs = toolResult.tool === "stairs";
  const { splitRoom } = toolResult;
  const hint = splitRoom
    ? `This is the smaller part. The larger stays “${splitRoom.name}”, with its labels and history.`
    : isStairs && "They lead up one floor. Give them a door at the bottom, and another on the floor above.";
  const defaultName = generateUniqueName(isStairs ? "Stairs" : "Room", draft.rooms);
  return (
    <FormDialog
      title={isStairs ? "Name these stairs" : "Name this room"}
      submitLabel="Add"
      onClose={onClose}
      onSubmit={async (values) => {
        const name = values.getText("name").trim() || defaultName;
        if (isNameTaken(name, draft.rooms)) throw new Error(`There is already a room called “${name}”.`);
        const floors = { floor: level, top_floor: isStairs ? level + 1 : null };
        const room = { ...ROOM_DEFAULTS, ...floors, id: generateUuid(), name, polygon: toolResult.points };
        if (splitRoom) draft.upsert(splitRoom, { ...room, private: splitRoom.private });
        else draft.upsert(room);
      }}
    >
      <Input label="Name" name="name" placeholder={defaultName} hint={hint} maxLength={200} autoComplete="off" />
    </FormDialog>
  );
}

interface ScaleDialogProps extends DraftDialogProps {
  floor: Schemas["Floor"];
  endpoints: Coordinate[];
  hasRooms: boolean;
  /** Whether the rooms existed before the floorplan was uploaded, and are therefore already to scale. */
  roomsPredateFloorplan: boolean;
  onScaleSet: () => void;
}

export function ScaleDialog({
  draft,
  onClose,
  floor,
  endpoints,
  hasRooms,
  roomsPredateFloorplan,
  onScaleSet,
}: ScaleDialogProps) {
  const path = useFloorPath(floor);
  const [start = [], end = []] = endpoints;
  return (
    <FormDialog
      title="How long is that?"
      submitLabel="Set scale"
      onClose={onClose}
      onSubmit={async (values) => {
        await draft.save();
        const length = { length: values.getNumber("length"), unit: values.getText("unit") as "m" | "ft" };
        const body = { start, end, ...length, with_rooms: !hasRooms || values.isChecked("with_rooms") };
        await client.POST("/api/v1/sites/{site}/floors/{id}/scale/", { ...path, body });
        onScaleSet();
      }}
    >
      <div className="pair">
        <Input label="Length" name="length" type="number" step="any" min={0.01} required />
        <Select label="Unit" name="unit">
          <option value="m">metres</option>
          <option value="ft">feet</option>
        </Select>
      </div>
      {hasRooms && (
        <Checkbox
          label="Resize this floor's rooms, doors and radios too"
          hint="Tick this if they were traced on the picture."
          name="with_rooms"
          defaultChecked={!roomsPredateFloorplan}
        />
      )}
    </FormDialog>
  );
}

const DELETE_WARNINGS = {
  room: "When you save, its labels and its history are deleted too. To keep them, rename or reshape the room instead.",
  radio: "When you save, all that it has recorded is lost to training. To keep that, move the radio instead.",
};

/** Only stored rooms and radios have dependent data that a deletion would remove. */
export const needsDeleteConfirmation = (element: PlanElement, draft: Draft): element is Room | Radio =>
  element.kind !== "door" && draft.isStored(element);

export function ConfirmDeleteDialog({ draft, onClose, element }: DraftDialogProps & { element: Room | Radio }) {
  const handleDelete = async () => draft.remove(element);
  return (
    <FormDialog danger title={`Delete ${element.name}?`} submitLabel="Delete" onClose={onClose} onSubmit={handleDelete}>
      <p>{DELETE_WARNINGS[element.kind]}</p>
    </FormDialog>
  );
}

export function AddFloorButton({ floors, onAdded }: { floors: Schemas["Floor"][]; onAdded: (level: number) => void }) {
  const path = useSitePath();
  const levels = floors.map(({ level }) => level);
  const adjacentLevels = new Set([...levels.map((level) => level + 1).reverse(), ...levels.map((level) => level - 1)]);
  return (
    <FormButton
      label="Add floor"
      button={{ ...ROW_ACTION_PROPS, icon: Plus }}
      title="Add a floor"
      submitLabel="Add"
      onSubmit={async (values) => {
        const body = { level: values.getNumber("level"), name: values.getText("name") };
        await client.POST("/api/v1/sites/{site}/floors/", { ...path, body });
        onAdded(body.level);
      }}
    >
      <Select label="Level" name="level">
        {[...adjacentLevels]
          .filter((level) => !levels.includes(level))
          .map((level) => (
            <option key={level} value={level}>
              {formatFloorLevel(level)}
            </option>
          ))}
      </Select>
      <Input label="Name" hint="Optional." name="name" maxLength={200} />
    </FormButton>
  );
}

export function ImportGeoJsonButton({ draft, onImported }: { draft: Draft; onImported: () => void }) {
  const path = useSitePath();
  return (
    <FormButton
      label="Import GeoJSON"
      button={{ ...ROW_ACTION_PROPS, icon: Upload }}
      title="Import GeoJSON"
      submitLabel="Import"
      onSubmit={async ({ data }) => {
        await draft.save();
        const counts = await unwrapResponse(
          client.POST("/api/v1/sites/{site}/plan/geojson/", { ...path, body: toMultipartBody(data) }),
        );
        const skippedMessage = counts.skipped ? ` ${formatCount(counts.skipped, "other feature")} skipped.` : "";
        showToast(
          `Imported ${formatCount(counts.zones, "room")}, ${formatCount(counts.doors, "door")} and ${formatCount(counts.radios, "radio")}.${skippedMessage}`,
        );
        onImported();
      }}
    >
      <Input
        label="File"
        hint="GeoJSON, as from QGIS or OpenStreetMap, or an IMDF zip. Rooms with the same name and floor are reshaped, and all others stay."
        name="file"
        type="file"
        accept=".geojson,.json,.zip"
        required
      />
    </FormButton>
  );
}

export function ExportGeoJsonButton() {
  return (
    <ButtonLink {...ROW_ACTION_PROPS} icon={Download} download to={`/api/v1/sites/${useSite().id}/plan/geojson/`}>
      Export GeoJSON
    </ButtonLink>
  );
}
