import { useEffect } from "react";
import { useBlocker } from "react-router";
import { Button, Dialog } from "../../ui";
import type { Draft } from "./useDraft";

/** Blocks navigation and unloading with a confirmation while `draft` is dirty. */
export function UnsavedChangesGuard({ draft: { isDirty, canSave, isSaving, save, discard } }: { draft: Draft }) {
  const blocker = useBlocker(isDirty);
  useEffect(() => {
    if (!isDirty) return;
    const handleBeforeUnload = (event: BeforeUnloadEvent) => event.preventDefault();
    addEventListener("beforeunload", handleBeforeUnload);
    return () => removeEventListener("beforeunload", handleBeforeUnload);
  }, [isDirty]);

  if (blocker.state !== "blocked") return null;
  const handleLeave = () => {
    discard();
    blocker.proceed();
  };
  return (
    <Dialog title="Save your changes to the plan?" onClose={blocker.reset}>
      {!canSave && <p>The plan has a problem that must be put right before it can be saved.</p>}
      <div className="row form-actions">
        {canSave && (
          <Button variant="primary" busy={isSaving} onClick={() => save().then(handleLeave, blocker.reset)}>
            Save and leave
          </Button>
        )}
        <Button onClick={blocker.reset}>Stay</Button>
        <Button variant="quiet" onClick={handleLeave}>
          Leave without saving
        </Button>
      </div>
    </Dialog>
  );
}
