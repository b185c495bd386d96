// Installs what is missing and builds what is stale, so that `npm start` and `npm test` work in a fresh clone.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';

const root = join(import.meta.dirname, '..');
const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

// Output goes to stderr, which leaves stdout to the command that follows.
function run(command, args, cwd = root) {
  const env = { ...process.env, TURBO_TELEMETRY_DISABLED: '1' };
  const { status } = spawnSync(command, args, { cwd, env, stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

function install(folder) {
  if (modified(join(folder, 'node_modules/.package-lock.json')) >= modified(join(folder, 'package-lock.json'))) return;
  // Not `npm ci`, which refuses a lockfile that lacks another platform's optional binaries.
  const flags = '--no-save --global=false --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error';
  run('npm', ['install', ...flags.split(' ')], folder);
}

const turbo = join(root, 'node_modules/.bin/turbo');
// As `prepare`, this follows npm's own install.
if (process.env.npm_lifecycle_event !== 'prepare' || !modified(turbo)) install(root);
if (process.argv.includes('--agents'))
  for (const folder of ['test/agents', 'test/agents/oldest']) install(join(root, folder));
run(turbo, ['run', 'build', '--output-logs=errors-only']);
