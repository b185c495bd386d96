import { defineConfig } from 'vitest/config';

const project = (name: string, include: string[], env = {}) => ({
  extends: true as const,
  test: { name, include, env },
});

export default defineConfig({
  test: {
    projects: [
      project('unit', ['{packages,apps}/*/src/**/*.test.{ts,tsx}']),
      project('contracts', ['test/contracts/*.test.ts']),
      project('e2e', ['test/e2e/**/*.test.ts']),
      project('oldest', ['test/e2e/{claude,codex,codex-powers}.test.ts'], { AGENTS: 'oldest' }),
    ],
    // Generous, because real agents start slowly on a busy machine. No test waits for any of it to pass.
    testTimeout: 90_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000 } },
    maxWorkers: 2,
  },
});
