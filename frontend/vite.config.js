import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

const server = { target: "http://127.0.0.1:8000", ws: true };

export default defineConfig({
  plugins: [react()],
  build: {
    outDir: "../roomwave/dist",
    emptyOutDir: true,
    assetsInlineLimit: 0, // the content security policy allows no inlined fonts
    chunkSizeWarningLimit: 700, // three.js, which only the 3D view loads
  },
  server: { proxy: { "/api": server, "/ws": server } },
});
