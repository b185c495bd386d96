import { defineConfig } from 'vite';

export default defineConfig({
  build: {
    // The hub's content security policy refuses fonts in data: URLs.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 700,
  },
});
