import { encode } from "uqr";

export function QrCode({ label, text }: { label: string; text: string }) {
  const { size, data } = encode(text, { border: 3 });
  const modulePaths = data.flatMap((row, y) => row.map((isDark, x) => (isDark ? `M${x} ${y}h1v1h-1z` : "")));
  return (
    <svg className="qr" role="img" aria-label={label} viewBox={`0 0 ${size} ${size}`} shapeRendering="crispEdges">
      <path d={modulePaths.join("")} />
    </svg>
  );
}
