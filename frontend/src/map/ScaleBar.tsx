import type View from "ol/View";
import { useSyncExternalStore } from "react";

const MAX_WIDTH_PX = 110;

export function ScaleBar({ view }: { view: View }) {
  const metresPerPixel = useSyncExternalStore(
    (onChange) => {
      view.on("change:resolution", onChange);
      return () => view.un("change:resolution", onChange);
    },
    () => view.getResolution(),
  );
  if (!metresPerPixel) return null;
  const maxLengthM = MAX_WIDTH_PX * metresPerPixel;
  const magnitudeM = 10 ** Math.floor(Math.log10(maxLengthM));
  const lengthM = magnitudeM * ([5, 2].find((multiplier) => multiplier * magnitudeM <= maxLengthM) ?? 1);
  return (
    <span className="scale-bar" style={{ width: lengthM / metresPerPixel }}>
      {lengthM.toLocaleString()} m
    </span>
  );
}
