import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

export const repository = join(import.meta.dirname, '../..');

/** A folder that is removed after the test, once whatever was started in it later has been stopped. */
export function scratchFolder() {
  // Not in /tmp: Codex's sandbox makes a `.git` there, which Claude Code in another test would take for its project.
  const folder = realpathSync(mkdtempSync('/var/tmp/acphub-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

export const silentLog = { info() {}, warn() {}, error() {} };

export const hostFolders = (folder) => ({
  worktrees: folder,
  snapshots: join(folder, 'snapshots'),
  shipping: join(folder, 'shipping'),
  wireLogs: folder,
  marks: folder,
});
