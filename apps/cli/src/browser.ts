import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { home } from './home.ts';
import { issueToken, newProof, SPARE_LINK } from './owner-credentials.ts';

export const signedInUrl = (hubUrl: string): string => `${hubUrl}/#token=${issueToken(SPARE_LINK).token}`;

/** By way of a file, because every user of the machine can see a command's arguments. Its code is good only once. */
export function openDashboard(hubUrl: string): void {
  const page = `<!doctype html><title>acphub</title><meta http-equiv="refresh" content="0; url=${hubUrl}/#code=${newProof()}">`;
  writeFileSync(home.signIn, page, { mode: 0o600 });
  const opener = process.env.BROWSER || (process.platform === 'darwin' ? 'open' : 'xdg-open');
  // Where there is no browser, the printed link serves.
  spawn(opener, [home.signIn], { detached: true, stdio: 'ignore' })
    .on('error', () => {})
    .unref();
}
