import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { home, ownerToken } from './home.ts';

export const signedInUrl = (hubUrl: string): string => `${hubUrl}/#token=${ownerToken()}`;

/** By way of a file that only the owner can read: every user of the machine can see a command's arguments. */
export function openDashboard(hubUrl: string): void {
  const page = `<!doctype html><title>acphub</title><meta http-equiv="refresh" content="0; url=${signedInUrl(hubUrl)}">`;
  writeFileSync(home.signIn, page, { mode: 0o600 });
  const opener = process.env.BROWSER || (process.platform === 'darwin' ? 'open' : 'xdg-open');
  // Where there is no browser, the printed link serves.
  spawn(opener, [home.signIn], { detached: true, stdio: 'ignore' })
    .on('error', () => {})
    .unref();
}
