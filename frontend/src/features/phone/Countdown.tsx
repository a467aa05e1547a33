import { Button } from "../../ui";
import type { Connection } from "./connection";
import { useServerTime } from "./hooks";

interface CountdownProps {
  connection: Connection;
  interval: { start: number; end: number };
  title: string;
  onCancel: () => void;
}

export function Countdown({ connection, interval, title, onCancel }: CountdownProps) {
  const now = useServerTime(connection);
  return (
    <div className="countdown">
      <strong role="status">{title}</strong>
      <span role="timer">{Math.max(0, Math.ceil(interval.end - now))}</span>
      <Button autoFocus onClick={onCancel}>
        Cancel
      </Button>
    </div>
  );
}
