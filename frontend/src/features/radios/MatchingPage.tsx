import { useMutation } from "@tanstack/react-query";
import { RadioTower } from "lucide-react";
import { api, client } from "../../api/client";
import { usePlan, type Plan } from "../../map/plan";
import { canReceive } from "../../map/radios";
import { useSite, useSitePath } from "../../shell/context";
import { ButtonLink, Card, EmptyState, Notice, Page, Progress, QueryBoundary, Select } from "../../ui";
import { formatBoardId, LinkBadge, useLinks, type Link } from "./links";
import { getBoardLevel, getLinkMeters, type LinkMeter } from "./motion";
import "./radios.css";

const MOTION_INTERVAL_MS = 700;

export default function MatchingPage() {
  const site = useSite();
  const motion = api.useQuery("get", "/api/v1/sites/{site}/link-motion/", useSitePath(), {
    refetchInterval: MOTION_INTERVAL_MS,
  }).data;
  const places = usePlan(site.id).data?.radios.filter((radio) => canReceive(radio) && radio.position) ?? [];
  return (
    <Page
      title="Match boards to places"
      description="Read the id on a board, or wave your hand close to it and see whose meter jumps. Then choose its place. A wrong match can be changed at any time: your walks are kept."
    >
      <QueryBoundary query={useLinks(2000)}>
        {(boards) =>
          boards.length === 0 ? (
            <Card>
              <EmptyState
                icon={RadioTower}
                title="No board heard yet"
                action={<ButtonLink to={`/sites/${site.id}/radios`}>Open Radios</ButtonLink>}
              >
                Boards appear here once an agent is running.
              </EmptyState>
            </Card>
          ) : (
            <>
              <MatchingStatus boards={boards} places={places} />
              <Card>
                <ul className="list" aria-label="Boards">
                  {boards
                    .toSorted((a, b) => formatBoardId(a).localeCompare(formatBoardId(b)))
                    .map((board) => (
                      <li key={board.id} className="board">
                        <BoardMeters board={board} meters={getLinkMeters(board.radio, boards, motion ?? [])} />
                        <PlaceSelect board={board} boards={boards} places={places} />
                      </li>
                    ))}
                </ul>
              </Card>
            </>
          )
        }
      </QueryBoundary>
    </Page>
  );
}

interface MatchingProps {
  boards: Link[];
  places: Plan["radios"];
}

function MatchingStatus({ boards, places }: MatchingProps) {
  const unmatchedCount = boards.filter(({ placed }) => !placed).length;
  const vacantPlaces = places.filter(({ id }) => !boards.some(({ radio }) => radio === id));
  const planLink = <ButtonLink to={`/sites/${useSite().id}/plan`}>Open the plan</ButtonLink>;
  if (unmatchedCount > vacantPlaces.length)
    return (
      <Notice action={planLink}>
        There are more boards than places. Choose a dead board’s place to replace it, or put the new board on the plan.
      </Notice>
    );
  if (unmatchedCount > 0) return null;
  return vacantPlaces.length > 0 ? (
    <Notice tone="warn" action={planLink}>
      No board yet at {vacantPlaces.map(({ name }) => name).join(", ")}. Switch it on, or remove the place from the
      plan.
    </Notice>
  ) : (
    <Notice tone="good">Every board has its place.</Notice>
  );
}

function BoardMeters({ board, meters }: { board: Link; meters: LinkMeter[] }) {
  const boardId = formatBoardId(board);
  return (
    <div className="stack tight list-text">
      <div className="row">
        <strong>
          <code>{boardId}</code>
        </strong>
        <LinkBadge link={board} />
      </div>
      <Progress label={`Motion at ${boardId}`} value={getBoardLevel(meters)} />
      {board.state !== "good" && <p className="small">{board.diagnosis}</p>}
      {meters.length > 1 && (
        <details>
          <summary className="muted small">Motion on its {meters.length} links</summary>
          <div className="link-meters small">
            {meters.map(({ key, peerName, level }) => (
              <div key={key}>
                {peerName}
                <Progress label={`Motion between ${boardId} and ${peerName}`} value={level} />
              </div>
            ))}
          </div>
        </details>
      )}
    </div>
  );
}

function PlaceSelect({ board, boards, places }: MatchingProps & { board: Link }) {
  const params = { path: { site: useSite().id, id: board.id } };
  const findOccupant = (place: string) => boards.find(({ id, radio }) => radio === place && id !== board.id);
  // A new board takes over from a dead one, which keeps its history. Any other choice corrects a wrong match.
  const isReplaceable = ({ state }: Link) => !board.placed && (state === "silent" || state === "offline");
  const mutation = useMutation({
    mutationFn: (radio: string) => {
      const occupant = findOccupant(radio);
      return occupant && isReplaceable(occupant)
        ? client.PATCH("/api/v1/sites/{site}/receivers/{id}/", { params, body: { radio } })
        : client.POST("/api/v1/sites/{site}/receivers/{id}/swap/", { params, body: { radio } });
    },
  });
  return (
    <Select
      label={`Place of ${formatBoardId(board)}`}
      hideLabel
      value={mutation.isPending ? mutation.variables : board.placed ? board.radio : ""}
      onChange={({ target }) => mutation.mutate(target.value)}
    >
      {!board.placed && (
        <option value="" disabled>
          Choose its place
        </option>
      )}
      {places.map(({ id, name }) => {
        const occupant = findOccupant(id);
        return (
          <option key={id} value={id}>
            {name}
            {occupant && ` (${isReplaceable(occupant) ? "replace" : "swap with"} ${formatBoardId(occupant)})`}
          </option>
        );
      })}
    </Select>
  );
}
