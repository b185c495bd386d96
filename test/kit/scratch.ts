import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

export const repository = join(import.meta.dirname, '../..');

/** A folder that is removed after the test, once whatever was started in it later has been stopped. */
export function scratchFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'acphub-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

export const silentLog = { info() {}, warn() {}, error() {} };
