// The machine's own Chromium, for the dashboard's tests, benchmark and screenshots.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

const onPath = (name) => (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, name));

export const chromiumPath = [
  process.env.CHROMIUM,
  ...['chromium', 'chromium-browser', 'google-chrome'].flatMap(onPath),
].find((path) => path && existsSync(path));

export const NO_CHROMIUM =
  'Chromium is not on PATH. Install it (Debian: `sudo apt-get install chromium`), or set CHROMIUM to the path of a Chromium or Chrome.';

/** Whether `work` can go ahead. Without Chromium it is skipped with a word of advice, except in CI, where it fails. */
export function hasChromiumFor(work) {
  if (chromiumPath) return true;
  if (process.env.CI) throw new Error(NO_CHROMIUM);
  process.stderr.write(`Skipping ${work}. ${NO_CHROMIUM}\n`);
  return false;
}

export function launchChromium(options) {
  if (!chromiumPath) throw new Error(NO_CHROMIUM);
  return chromium.launch({ executablePath: chromiumPath, args: ['--disable-gpu', '--disable-quic'], ...options });
}

export const DESKTOP = { viewport: { width: 1280, height: 800 } };
export const PHONE = { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true };
