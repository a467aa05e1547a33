import { useMutation } from "@tanstack/react-query";
import { Pause, Play, SkipForward } from "lucide-react";
import { useEffect, useEffectEvent, useState } from "react";
import { getErrorMessage } from "../../api/errors";
import type { Plan } from "../../map/plan";
import { useSite } from "../../shell/context";
import { Badge, Button, Card, formatTime, Input, Notice, SegmentedControl, showToast } from "../../ui";
import { fromWallClock, getUnixSeconds, toWallClock } from "../../ui/time";
import { fetchPositions, usePlaybackScene } from "./history";
import { SceneView } from "./SceneView";

const TICK_MS = 250;
const SLIDER_RANGE_S = 3600;
const SPEEDS = [1, 4, 16, 60].map((value) => ({ value, label: `${value}×` }));

export function Playback({ plan }: { plan: Plan }) {
  const site = useSite();
  const [time, setTime] = useState(() => Math.floor(getUnixSeconds() - 300));
  const [sliderStart, setSliderStart] = useState(() => Math.floor(getUnixSeconds() - SLIDER_RANGE_S));
  const [isPlaying, setIsPlaying] = useState(false);
  const [speed, setSpeed] = useState(1);
  const { query, isGap, scene } = usePlaybackScene(site.id, time, isPlaying);

  const seekTo = (requestedTime: number) => {
    const target = Math.min(requestedTime, getUnixSeconds());
    setTime(target);
    if (target < requestedTime) setIsPlaying(false);
    if (target < sliderStart || target > sliderStart + SLIDER_RANGE_S) {
      setSliderStart(Math.floor(Math.min(target, getUnixSeconds() - SLIDER_RANGE_S + 60)));
    }
  };
  const handleTick = useEffectEvent(() => query.data && seekTo(time + (speed * TICK_MS) / 1000));
  useEffect(() => {
    if (!isPlaying) return;
    const timer = setInterval(() => handleTick(), TICK_MS);
    return () => clearInterval(timer);
  }, [isPlaying]);

  const skipMutation = useMutation({
    mutationFn: () => fetchPositions(site.id, time, getUnixSeconds() + 1),
    onSuccess: async ({ estimates: [nextEstimate] }) => {
      if (!nextEstimate) return showToast("Nothing was recorded after this time.");
      await query.refetch(); // the cached block may predate that estimate
      seekTo(nextEstimate.time);
    },
  });

  return (
    <>
      <Card>
        <div className="playback">
          <Button variant="primary" icon={isPlaying ? Pause : Play} onClick={() => setIsPlaying(!isPlaying)}>
            {isPlaying ? "Pause" : "Play"}
          </Button>
          <SegmentedControl label="Speed" value={speed} options={SPEEDS} onChange={setSpeed} />
          <input
            type="range"
            aria-label="Time"
            aria-valuetext={formatTime(time, site.timezone)}
            min={sliderStart}
            max={sliderStart + SLIDER_RANGE_S}
            value={time}
            onChange={(event) => seekTo(event.target.valueAsNumber)}
          />
          <Input
            label={`Date and time in ${site.timezone}`}
            title={`Date and time in ${site.timezone}`}
            hideLabel
            type="datetime-local"
            step={1}
            ref={(field) => {
              if (field && field !== document.activeElement) field.value = toWallClock(time, site.timezone);
            }}
            onChange={({ target }) =>
              target.validity.valid && target.value && seekTo(fromWallClock(target.value, site.timezone))
            }
            min="2000-01-01T00:00:00"
            max="2999-01-01T00:00:00"
          />
        </div>
      </Card>
      {query.error && (
        <Notice
          tone="bad"
          action={
            <Button size="small" onClick={() => query.refetch()}>
              Try again
            </Button>
          }
        >
          {getErrorMessage(query.error)}
        </Notice>
      )}
      <SceneView
        plan={plan}
        scene={scene}
        status={
          <>
            <Badge tone="info">
              Playback · {formatTime(time, site.timezone)} {site.timezone}
            </Badge>
            {isGap && (
              <Button
                size="small"
                icon={SkipForward}
                busy={skipMutation.isPending}
                onClick={() => skipMutation.mutate()}
              >
                Nothing recorded: skip ahead
              </Button>
            )}
          </>
        }
      />
    </>
  );
}
