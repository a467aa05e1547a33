import type { Schemas } from "../../api/client";

type Receiver = Pick<Schemas["Receiver"], "radio" | "name"> & {
  links: Pick<Schemas["Receiver"]["links"][number], "transmitter" | "radio" | "name">[];
};

export interface LinkMeter {
  key: string;
  /** The name of the link's other end. */
  peerName: string;
  level: number;
}

export const getTransmitterName = ({ name, transmitter }: Receiver["links"][number]) =>
  name ?? (transmitter || "The transmitter");

/** Returns a meter for each link that has `radio` at either end, sorted by the name of its other end. */
export function getLinkMeters(radio: string, receivers: Receiver[], motion: Schemas["LinkMotion"][]): LinkMeter[] {
  const levels = new Map(motion.map(({ radio, transmitter, level }) => [`${radio} ${transmitter}`, level]));
  return receivers
    .flatMap((receiver) =>
      receiver.links
        .filter((link) => receiver.radio === radio || link.radio === radio)
        .map((link) => {
          const key = `${receiver.radio} ${link.transmitter}`;
          const peerName = receiver.radio === radio ? getTransmitterName(link) : receiver.name;
          return { key, peerName, level: levels.get(key) ?? 0 };
        }),
    )
    .toSorted((a, b) => a.peerName.localeCompare(b.peerName, undefined, { numeric: true }));
}

/** Returns the lower median: motion at a board raises all of its links, and only one link of each peer. */
export const getBoardLevel = (meters: LinkMeter[]) =>
  meters.map(({ level }) => level).toSorted((a, b) => a - b)[Math.floor((meters.length - 1) / 2)] ?? 0;
