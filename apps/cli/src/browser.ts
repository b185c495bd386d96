import { spawn, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { home, snapSignIn } from './home.ts';
import { issueToken, newProof, SPARE_LINK } from './owner-credentials.ts';

export const signedInUrl = (hubUrl: string): string => `${hubUrl}/#token=${issueToken(SPARE_LINK).token}`;

/** The name that the browser has if it is a snap. A snap's desktop file is SNAP_APP.desktop. */
function snapName(): string | undefined {
  const { BROWSER } = process.env;
  // Ubuntu's chromium-browser only starts the snap.
  if (BROWSER) return basename(BROWSER).replace(/-browser$/, '');
  const { stdout } = spawnSync('xdg-mime', ['query', 'default', 'text/html'], { encoding: 'utf8', timeout: 3000 });
  return /^([a-z\d-]+)[_.]/.exec(stdout ?? '')?.[1];
}

/** Where the browser can read the sign-in page. Taking it for a snap by mistake is harmless: any browser can read that folder. */
function signInFile(): string {
  const snap = process.platform === 'linux' && snapName();
  if (!snap) return home.signIn;
  const file = snapSignIn(snap);
  // A snap that has never run has no folder yet.
  if (existsSync(`/snap/bin/${snap}`)) mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  return existsSync(dirname(file)) ? file : home.signIn;
}

/** The browser is given a file that redirects with a one-time code, because every user of the machine can see its arguments. */
export function openDashboard(hubUrl: string): void {
  const page = `<!doctype html><title>acphub</title><meta http-equiv="refresh" content="0; url=${hubUrl}/#code=${newProof()}">`;
  const file = signInFile();
  writeFileSync(file, page, { mode: 0o600 });
  const opener = process.env.BROWSER || (process.platform === 'darwin' ? 'open' : 'xdg-open');
  // Where there is no browser, the printed link serves.
  spawn(opener, [file], { detached: true, stdio: 'ignore' })
    .on('error', () => {})
    .unref();
}
