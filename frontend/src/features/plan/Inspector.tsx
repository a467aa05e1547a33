import { Trash2, X } from "lucide-react";
import type { Coordinate } from "ol/coordinate";
import { useState } from "react";
import type { Schemas } from "../../api/client";
import { canReceive, canTransmit, RADIO_TITLES } from "../../map/radios";
import { createPolygon } from "../../map/shapes";
import { Button, Card, Checkbox, formatFloorTitle, IconButton, Input, Select } from "../../ui";
import { getElementName, type Door, type PlanElement, type Radio, type Room } from "./elements";
import type { Tools } from "./tools";
import type { Draft } from "./useDraft";

interface ElementFieldsProps<T> {
  element: T;
  draft: Draft;
}

interface InspectorProps extends ElementFieldsProps<PlanElement> {
  tools: Tools;
  floors: Schemas["Floor"][];
  onDelete: () => void;
}

function getElementTitle(element: PlanElement) {
  if (element.kind === "room") return element.top_floor === null ? "Room" : "Stairs";
  if (element.kind === "door") return element.other_zone ? "Door" : "Entrance";
  return RADIO_TITLES[element.role];
}

export function Inspector({ element, draft, tools, floors, onDelete }: InspectorProps) {
  const hasGeometry = element.kind === "room" ? element.polygon : element.position;
  const tool = element.kind === "room" ? "outline" : element.kind === "door" ? "door" : element.role;
  const closeButton = (
    <IconButton label="Deselect" icon={X} size="small" onClick={() => tools.selectElement(undefined)} />
  );
  const area =
    element.kind === "room" && element.polygon && `${createPolygon(element.polygon).getArea().toFixed(1)} m²`;
  return (
    <Card title={area ? `${getElementTitle(element)}, ${area}` : getElementTitle(element)} actions={closeButton}>
      {element.kind !== "door" && (
        <Input
          label="Name"
          value={element.name}
          maxLength={200}
          hint={element.name.trim() ? undefined : "It needs a name before you can save."}
          onChange={({ target }) => draft.editField({ ...element, name: target.value }, "name")}
        />
      )}
      {element.kind === "room" && <RoomFields element={element} draft={draft} floors={floors} />}
      {element.kind === "door" && <DoorFields element={element} draft={draft} />}
      {element.kind === "radio" && <RadioFields element={element} draft={draft} floors={floors} />}
      <div className="row between">
        <Button size="small" onClick={() => tools.activateTool(tool, element)}>
          {element.kind === "room" ? "Trace" : "Place"} {hasGeometry ? "again" : "on the plan"}
        </Button>
        <Button size="small" variant="quiet" icon={Trash2} onClick={onDelete}>
          Delete
        </Button>
      </div>
    </Card>
  );
}

function RoomFields({ element, draft, floors }: ElementFieldsProps<Room> & { floors: Schemas["Floor"][] }) {
  const upperLevels = new Set([
    element.floor + 1,
    ...floors.map(({ level }) => level).filter((level) => level > element.floor),
  ]);
  const { polygon } = element;
  return (
    <>
      <Select
        label="Stairs"
        value={element.top_floor ?? ""}
        onChange={({ target }) => draft.upsert({ ...element, top_floor: target.value ? Number(target.value) : null })}
      >
        <option value="">No</option>
        {[...upperLevels].map((level) => (
          <option key={level} value={level}>
            Up to {formatFloorTitle(floors.find((floor) => floor.level === level) ?? { level })}
          </option>
        ))}
      </Select>
      <Checkbox
        label="Private"
        hint="No position in it is stored or shown."
        checked={element.private}
        onChange={({ target }) => draft.upsert({ ...element, private: target.checked })}
      />
      {polygon && (
        <details>
          <summary>Corners, in metres</summary>
          <div className="stack tight corners">
            {polygon.map((vertex, index) => (
              <PointFields
                key={index}
                name={`Corner ${index + 1}`}
                hideLabel
                point={vertex}
                onChange={(movedVertex) =>
                  draft.editField({ ...element, polygon: polygon.with(index, movedVertex) }, `corner ${index}`)
                }
              />
            ))}
          </div>
        </details>
      )}
    </>
  );
}

function DoorFields({ element, draft }: ElementFieldsProps<Door>) {
  if (element.position && draft.rooms.every(({ polygon }) => polygon))
    return (
      <>
        <p>
          {getElementName(element, draft.roomsById)}. <span className="muted">Move it to join other rooms.</span>
        </p>
        <PositionFields element={element} draft={draft} />
      </>
    );
  const renderRoomOptions = (excludedId: string | null) =>
    draft.rooms
      .filter(({ id }) => id !== excludedId)
      .map(({ id, name }) => (
        <option key={id} value={id}>
          {name}
        </option>
      ));
  return (
    <>
      <Select
        label="From"
        value={element.zone}
        onChange={({ target }) => draft.upsert({ ...element, zone: target.value })}
      >
        {renderRoomOptions(element.other_zone)}
      </Select>
      <Select
        label="To"
        value={element.other_zone ?? ""}
        onChange={({ target }) => draft.upsert({ ...element, other_zone: target.value || null })}
      >
        <option value="">Outside (an entrance)</option>
        {renderRoomOptions(element.zone)}
      </Select>
      <PositionFields element={element} draft={draft} />
    </>
  );
}

function RadioFields({ element, draft, floors }: ElementFieldsProps<Radio> & { floors: Schemas["Floor"][] }) {
  const transmitters = draft.radios.filter((radio) => canTransmit(radio) && radio.id !== element.id);
  function handleRoleChange(role: Radio["role"]) {
    const pinnedRadios = canTransmit({ role })
      ? []
      : draft.radios.filter(({ transmitter }) => transmitter === element.id);
    draft.upsert(
      { ...element, role, transmitter: canReceive({ role }) ? element.transmitter : null },
      ...pinnedRadios.map((radio) => ({ ...radio, transmitter: null })),
    );
  }
  return (
    <>
      <Select
        label="Kind"
        value={element.role}
        onChange={({ target }) => handleRoleChange(target.value as Radio["role"])}
      >
        <option value="transmitter">Access point: sends</option>
        <option value="receiver">Receiver: listens</option>
        <option value="transceiver">Mesh node: sends and listens</option>
      </Select>
      {floors.length > 1 && (
        <Select
          label="On floor"
          value={element.floor}
          onChange={({ target }) => draft.upsert({ ...element, floor: Number(target.value) })}
        >
          {floors.map((floor) => (
            <option key={floor.id} value={floor.level}>
              {formatFloorTitle(floor)}
            </option>
          ))}
        </Select>
      )}
      <PositionFields element={element} draft={draft} />
      <MetresInput
        label="Height above the floor (m)"
        value={element.height}
        onChange={(height) => draft.editField({ ...element, height }, "height")}
      />
      {canReceive(element) && (transmitters.length > 1 || element.transmitter) && (
        <Select
          label="Listens to"
          value={element.transmitter ?? ""}
          onChange={({ target }) => draft.upsert({ ...element, transmitter: target.value || null })}
        >
          <option value="">Every radio it hears</option>
          {transmitters.map(({ id, name }) => (
            <option key={id} value={id}>
              {name}
            </option>
          ))}
        </Select>
      )}
      <Input
        label="MAC address"
        hint={canTransmit(element) ? "Tells its packets from those of other radios." : "Optional."}
        value={element.mac}
        maxLength={30}
        onChange={({ target }) => draft.editField({ ...element, mac: target.value }, "mac")}
      />
    </>
  );
}

function PositionFields({ element, draft }: ElementFieldsProps<Door | Radio>) {
  const handleChange = (position: Coordinate) => draft.editField({ ...element, position }, "position");
  return element.position && <PointFields name="Position" point={element.position} onChange={handleChange} />;
}

interface PointFieldsProps {
  name: string;
  point: Coordinate;
  hideLabel?: boolean;
  onChange: (point: Coordinate) => void;
}

function PointFields({ name, point, hideLabel, onChange }: PointFieldsProps) {
  return (
    <div className="pair">
      {point.map((value, axis) => (
        <MetresInput
          key={axis}
          label={`${name} ${axis ? "y" : "x"} (m)`}
          hideLabel={hideLabel}
          value={value}
          onChange={(newValue) => newValue !== null && onChange(point.with(axis, newValue))}
        />
      ))}
    </div>
  );
}

interface MetresInputProps {
  label: string;
  hideLabel?: boolean;
  value: number | null;
  onChange: (value: number | null) => void;
}

/** A number input that shows the raw text while focused, since that may be an incomplete number. */
function MetresInput({ value, onChange, ...labelProps }: MetresInputProps) {
  const [inputText, setInputText] = useState<string>();
  return (
    <Input
      {...labelProps}
      type="number"
      step="any"
      min={-10_000}
      max={10_000}
      value={inputText ?? value ?? ""}
      onBlur={() => setInputText(undefined)}
      onChange={({ target }) => {
        setInputText(target.value);
        if (target.validity.valid) onChange(target.value ? target.valueAsNumber : null);
      }}
    />
  );
}
