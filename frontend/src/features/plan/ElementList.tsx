import { Badge, Card } from "../../ui";
import { getElementName, groupByKind, type PlanElement } from "./elements";
import type { Tools } from "./tools";
import type { Draft } from "./useDraft";

const EMPTY_GROUP_HINTS = {
  Rooms: "Trace every room that a person can walk into, corridors too.",
  Doors: "Click the doors and entrances, so that people are not followed through walls.",
  Radios: "Place each access point, receiver and mesh node.",
};

/** Lists the elements on the current floor, and radios that have no position yet. */
export function ElementList({ draft, tools }: { draft: Draft; tools: Tools }) {
  const { rooms, doors, radios } = groupByKind(tools.levelElements);
  const unpositionedRadios = draft.radios.filter((radio) => !radio.position && !radios.includes(radio));
  const groups: [keyof typeof EMPTY_GROUP_HINTS, PlanElement[]][] = [
    ["Rooms", rooms],
    ["Doors", doors],
    ["Radios", [...radios, ...unpositionedRadios]],
  ];
  return (
    <Card>
      {groups.map(([title, elements]) => (
        <details key={title} open={title !== "Doors" || elements.length === 0}>
          <summary>
            {title} <span className="muted">{elements.length}</span>
          </summary>
          {elements.length === 0 && <p className="muted small">{EMPTY_GROUP_HINTS[title]}</p>}
          <ul className="element-list">
            {elements.map((element) => (
              <li key={element.id}>
                <button
                  type="button"
                  aria-pressed={element === tools.selected}
                  onClick={() => tools.activateTool("select", element)}
                >
                  <span className="grow">{getElementName(element, draft.roomsById)}</span>
                  <ElementBadge element={element} />
                </button>
              </li>
            ))}
          </ul>
        </details>
      ))}
    </Card>
  );
}

function ElementBadge({ element }: { element: PlanElement }) {
  if (element.kind !== "room") return !element.position && <Badge tone="warn">Not placed</Badge>;
  if (!element.polygon) return <Badge tone="warn">No outline</Badge>;
  return element.private && <Badge>Private</Badge>;
}
