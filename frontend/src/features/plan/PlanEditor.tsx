import { Map as MapIcon, Redo2, Undo2 } from "lucide-react";
import { useRef, useState } from "react";
import { api, type Schemas } from "../../api/client";
import type { Plan } from "../../map/plan";
import { FloorSwitch } from "../../map/PlanMap";
import { Button, Card, EmptyState, IconButton, Notice, Page, showToast } from "../../ui";
import { ElementList } from "./ElementList";
import {
  AddFloorButton,
  ConfirmDeleteDialog,
  ExportGeoJsonButton,
  ImportGeoJsonButton,
  needsDeleteConfirmation,
  RoomNameDialog,
  ScaleDialog,
} from "./dialogs";
import { EditorMap } from "./EditorMap";
import { FloorCard, UploadButton, useFloorPath } from "./FloorCard";
import { Inspector } from "./Inspector";
import { UnsavedChangesGuard } from "./UnsavedChangesGuard";
import { groupByKind, type Radio, type Room } from "./elements";
import { TOOLBAR, useTools, type ToolName, type ToolResult } from "./tools";
import { useDraft } from "./useDraft";
import { useShortcuts } from "./useShortcuts";
import "./plan.css";

interface PlanEditorProps {
  plan: Plan;
  floor: Schemas["Floor"];
  onLevelChange: (level: number) => void;
}

export function PlanEditor({ plan, floor, onLevelChange }: PlanEditorProps) {
  const draft = useDraft(plan);
  const tools = useTools(draft, floor.level, handleToolComplete);
  const [toolResult, setToolResult] = useState<ToolResult>();
  const [pendingDeletion, setPendingDeletion] = useState<Room | Radio>();
  const [roomsPredateFloorplan, setRoomsPredateFloorplan] = useState(false);
  const [revisionBeforeImport, setRevisionBeforeImport] = useState<string>();
  const workspaceRef = useRef<HTMLDivElement>(null);
  const floorPath = useFloorPath(floor);
  const originMutation = api.useMutation("post", "/api/v1/sites/{site}/floors/{id}/origin/");
  const floorplan = floor.floorplan;
  const hasRooms = groupByKind(tools.levelElements).rooms.some(({ polygon }) => polygon);
  const isBlank = !floorplan && !tools.levelElements.length && tools.name === "select";

  function handleToolComplete(result: ToolResult) {
    if (result.tool !== "slide") return setToolResult(result);
    const [from = [], to = []] = result.points;
    const origin = floorplan?.origin.map((value, axis) => value + (to[axis] ?? 0) - (from[axis] ?? 0)) ?? [];
    originMutation.mutate({ ...floorPath, body: { origin } });
  }

  function handleUploaded(uploaded?: Schemas["Floorplan"]) {
    setRoomsPredateFloorplan(hasRooms);
    tools.activateTool(uploaded?.scale_set ? "select" : "scale");
  }

  function handleToolSelect(tool: ToolName) {
    tools.activateTool(tool);
    if (tool !== "select")
      workspaceRef.current?.querySelector<HTMLElement>("[role=application]")?.focus({ preventScroll: true });
  }

  function handleLevelChange(level: number) {
    tools.activateTool("select");
    onLevelChange(level);
  }

  function removeSelected() {
    const { selected } = tools;
    if (selected && needsDeleteConfirmation(selected, draft)) setPendingDeletion(selected);
    else if (selected) draft.remove(selected);
  }

  function handleSave() {
    // The mutation cache's `onError` already shows the error.
    if (draft.isDirty && draft.canSave)
      draft.save().then(
        () => showToast("Plan saved"),
        () => {},
      );
  }

  const handleUndo = tools.points.length ? tools.removeLastPoint : draft.undo;
  const handleDelete = tools.points.length ? tools.removeLastPoint : removeSelected;
  useShortcuts({
    "Ctrl+z": handleUndo,
    "Ctrl+Shift+z": draft.redo,
    "Ctrl+y": draft.redo,
    "Ctrl+s": handleSave,
    Escape: tools.cancel,
    Delete: handleDelete,
    Backspace: handleDelete,
  });

  const actions = (
    <>
      <IconButton label="Undo" icon={Undo2} disabled={!draft.canUndo && !tools.points.length} onClick={handleUndo} />
      <IconButton label="Redo" icon={Redo2} disabled={!draft.canRedo} onClick={draft.redo} />
      <Button variant="primary" disabled={!draft.isDirty || !draft.canSave} busy={draft.isSaving} onClick={handleSave}>
        {draft.isDirty ? "Save" : "Saved"}
      </Button>
    </>
  );
  const closeDialog = () => setToolResult(undefined);
  // Refit the view on a new floorplan or scale, and after an import once the new revision has loaded.
  const fitKey = [
    floor.id,
    floorplan?.url,
    floorplan?.metres_per_pixel,
    revisionBeforeImport,
    revisionBeforeImport === plan.revision,
  ];

  return (
    <Page title="Plan" wide actions={actions}>
      <div className="row between">
        <div className="row tools" role="group" aria-label="Tools">
          {TOOLBAR.map(({ name, label, icon }) => (
            <Button key={name} icon={icon} aria-pressed={tools.name === name} onClick={() => handleToolSelect(name)}>
              {label}
            </Button>
          ))}
        </div>
        <div className="row">
          <FloorSwitch plan={plan} level={floor.level} onChange={handleLevelChange} />
          <AddFloorButton floors={plan.floors} onAdded={handleLevelChange} />
        </div>
      </div>
      <div className="with-aside" ref={workspaceRef}>
        {isBlank ? (
          <Card>
            <EmptyState
              icon={MapIcon}
              title="Start with a picture of this floor"
              action={
                <>
                  <UploadButton floor={floor} button={{ variant: "primary" }} onUploaded={handleUploaded} />
                  <Button onClick={() => handleToolSelect("rectangle")}>Draw without one</Button>
                </>
              }
            >
              Then set its scale from one length that you know, and trace the rooms over it.
            </EmptyState>
          </Card>
        ) : (
          <EditorMap draft={draft} tools={tools} floor={floor} fitKey={fitKey.join()} />
        )}
        <div className="stack editor-aside">
          {draft.problems.map(({ message, zones }) => {
            const room = draft.roomsById.get(zones[0] ?? "");
            const handleShowProblem = () => {
              onLevelChange(room?.floor ?? floor.level);
              tools.activateTool("select", room);
            };
            return (
              <Notice
                key={zones + message}
                tone="bad"
                action={
                  room !== tools.selected && (
                    <Button size="small" onClick={handleShowProblem}>
                      Show
                    </Button>
                  )
                }
              >
                {message}
              </Notice>
            );
          })}
          {tools.selected && (
            <Inspector
              key={tools.selected.id}
              element={tools.selected}
              draft={draft}
              tools={tools}
              floors={plan.floors}
              onDelete={removeSelected}
            />
          )}
          <ElementList draft={draft} tools={tools} />
          {(!isBlank || plan.floors.length > 1) && (
            <FloorCard
              floor={floor}
              tools={tools}
              isOnlyFloor={plan.floors.length === 1}
              saveDraft={draft.save}
              onUploaded={handleUploaded}
            />
          )}
          <div className="row">
            <ImportGeoJsonButton draft={draft} onImported={() => setRevisionBeforeImport(plan.revision)} />
            {/* The export contains only the saved plan. */}
            {!draft.isDirty && <ExportGeoJsonButton />}
          </div>
          <p className="muted small">
            Renaming keeps labels and history. Moving a wall, a door or a radio marks a trained model as outdated.
          </p>
        </div>
      </div>
      {toolResult?.tool === "scale" ? (
        <ScaleDialog
          {...{ draft, floor, hasRooms, roomsPredateFloorplan }}
          endpoints={toolResult.points}
          onClose={closeDialog}
          onScaleSet={() => tools.activateTool(hasRooms ? "select" : "rectangle")}
        />
      ) : (
        toolResult && <RoomNameDialog draft={draft} toolResult={toolResult} level={floor.level} onClose={closeDialog} />
      )}
      {pendingDeletion && (
        <ConfirmDeleteDialog draft={draft} element={pendingDeletion} onClose={() => setPendingDeletion(undefined)} />
      )}
      <UnsavedChangesGuard draft={draft} />
    </Page>
  );
}
