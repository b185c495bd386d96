import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/** Where a program that some suites need is. Without it they are skipped, except in CI, where that is a failure. */
export function findProgram(name, howToInstall) {
  const folders = [...process.env.PATH.split(delimiter), '/usr/sbin'];
  const path = folders.map((folder) => join(folder, name)).find((candidate) => existsSync(candidate));
  const advice = `${name} is not installed, so the tests that need it cannot run. Install it: ${howToInstall}`;
  if (!path && process.env.CI) throw new Error(advice);
  if (!path) process.stderr.write(`${advice}\n`);
  return path;
}
