export const RADIO_TITLES = { transmitter: "Access point", receiver: "Receiver", transceiver: "Mesh node" } as const;

export const canTransmit = ({ role }: { role: string }) => role !== "receiver";
export const canReceive = ({ role }: { role: string }) => role !== "transmitter";
