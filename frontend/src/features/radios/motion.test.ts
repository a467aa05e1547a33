import { expect, test } from "vitest";
import { getBoardLevel, getLinkMeters } from "./motion";

const createReceiver = (radio: string, ...transmitters: string[]) => ({
  radio,
  name: radio,
  links: transmitters.map((name) => ({ transmitter: `mac-${name}`, radio: name, name })),
});

test("only the board at which there is motion has a high level, even if it only transmits", () => {
  const receivers = [createReceiver("a"), createReceiver("b", "a"), createReceiver("c", "a", "b")];
  const motion = [
    { radio: "b", transmitter: "mac-a", level: 0.9 },
    { radio: "c", transmitter: "mac-a", level: 0.8 },
    { radio: "c", transmitter: "mac-b", level: 0.1 },
  ];
  const levels = receivers.map(({ radio }) => getBoardLevel(getLinkMeters(radio, receivers, motion)));
  expect(levels).toEqual([0.8, 0.1, 0.1]);
  expect(getLinkMeters("b", receivers, motion).map(({ peerName }) => peerName)).toEqual(["a", "c"]);
});
