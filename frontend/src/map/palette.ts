import { asArray, toString } from "ol/color";
import { useIsDarkTheme } from "../ui/theme";

const LIGHT_PALETTE = {
  background: "#ffffff",
  wall: "#55626e",
  text: "#151d24",
  room: "rgba(255, 255, 255, 0.55)",
  accent: "#0d7069",
  accentSoft: "rgba(20, 184, 166, 0.24)",
  unknown: "rgba(120, 133, 146, 0.4)",
  good: "#1a9150",
  warn: "#c98208",
  bad: "#d0342b",
  info: "#2563d6",
  neutral: "#6b7885",
  /** Categorical colours for people or rooms. */
  series: ["#0d8a80", "#7c4dd8", "#d9640e", "#2563d6", "#c2337d", "#5d8a12"],
};

const DARK_PALETTE: Palette = {
  background: "#161b20",
  wall: "#8493a1",
  text: "#e8edf1",
  room: "rgba(38, 47, 55, 0.55)",
  accent: "#45cfc0",
  accentSoft: "rgba(45, 212, 191, 0.22)",
  unknown: "rgba(150, 163, 176, 0.3)",
  good: "#62d493",
  warn: "#f0bd5e",
  bad: "#ff7d73",
  info: "#8db8ff",
  neutral: "#9daab6",
  series: ["#45cfc0", "#b79cff", "#ffa35e", "#8db8ff", "#ff8fc4", "#b2dc62"],
};

export type Palette = typeof LIGHT_PALETTE;

export const usePalette = () => (useIsDarkTheme() ? DARK_PALETTE : LIGHT_PALETTE);

export const getSeriesColour = (palette: Palette, index: number) =>
  palette.series[index % palette.series.length] ?? palette.accent;

/** Returns the colour `hex` with its alpha set to `opacity` (0 to 1). */
export const applyOpacity = (hex: string, opacity: number) => toString(asArray(hex).with(3, opacity));

const hatchPatternCache = new Map<string, CanvasPattern | undefined>();

/**
 * Returns the cached hatch pattern for unknown rooms, which distinguishes them from empty ones without relying on
 * colour.
 */
export function getHatchPattern(colour: string) {
  if (!hatchPatternCache.has(colour)) {
    const context = new OffscreenCanvas(10, 10).getContext("2d");
    if (context) context.strokeStyle = colour;
    context?.stroke(new Path2D("M-1 11L11 -1M-1 1L1 -1M9 11L11 9"));
    hatchPatternCache.set(colour, context?.createPattern(context.canvas, "repeat") ?? undefined);
  }
  return hatchPatternCache.get(colour);
}
