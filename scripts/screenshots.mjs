// usage: npm run build && node scripts/screenshots.mjs [--all FOLDER]
// Photographs a scratch hub whose agents play scripted scenes, for docs/images.
// --all puts every screen in FOLDER instead: desktop and phone, light and dark.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { connect } from '../dist/client.js';
import { newPlace, startAcphub, tokenOf } from '../test/bench/hubs.mjs';
import { DESKTOP, launchChromium, PHONE } from '../test/kit/chromium.mjs';
import { SCENES } from './screenshots/scenes.mjs';

const { all } = parseArgs({ options: { all: { type: 'string' } } }).values;
const folder = all ?? join(import.meta.dirname, '../docs/images');

const actor = { driver: 'acp', command: process.execPath, args: [join(import.meta.dirname, 'screenshots/agent.mjs')] };
const place = newPlace({ defaultAgent: 'claude', agents: { claude: actor, codex: actor, gemini: actor } });
place.env.USER = 'owner';
const hub = await startAcphub(place);
const token = tokenOf(place);
const client = await connect({ url: hub.url, token });
client.setAway(true);
const browser = await launchChromium();

const LOOKS = all
  ? Object.entries({ desktop: DESKTOP, phone: PHONE }).flatMap(([device, options]) =>
      ['light', 'dark'].map((colorScheme) => [`-${device}-${colorScheme}`, { ...options, colorScheme }]),
    )
  : [['', { viewport: { width: 1280, height: 850 }, deviceScaleFactor: 1.5 }]];
const pages = await Promise.all(LOOKS.map(([, options]) => browser.newPage({ ...options, locale: 'en-GB' })));
// The scenes play in an instant, so the pages' clocks run ahead to give their turns an age.
for (const page of pages) await page.clock.setSystemTime(Date.now() + 200_000);

/** Without a path, each page stays where it is. */
async function shoot(name, path, ready, prepare) {
  for (const [index, page] of pages.entries()) {
    if (path) {
      await page.goto('about:blank');
      await page.goto(`${hub.url}${path}${path.includes('#') ? '' : `#token=${token}`}`, { waitUntil: 'networkidle' });
    }
    await prepare?.(page);
    await page.locator(ready).first().waitFor();
    await page.evaluate(() => document.fonts.ready);
    await page.screenshot({ path: join(folder, `${name}${LOOKS[index][0]}.png`), animations: 'disabled' });
  }
}

/** Starts the scenes, and returns the path of each one's page. */
async function play(extras) {
  const paths = {};
  for (const [prompt, { agent, project, extra = false }] of Object.entries(SCENES).reverse()) {
    if (extra !== extras) continue;
    const cwd = join(place.root, project);
    mkdirSync(cwd, { recursive: true });
    const session = await client.create({ agent, cwd });
    await session.send(prompt);
    await session.view.until(({ state }) => state.commands.length > 0);
    paths[prompt] = `/sessions/${session.id}`;
  }
  return paths;
}

async function watch(path, name) {
  const invited = await client.request('_acphub/invitations/create', { name, role: 'viewer' });
  await (await connect({ url: hub.url, token: invited.token })).open(path.split('/').at(-1));
  return invited.token;
}

const click = (name) => (page) => page.getByRole('button', { name, exact: true }).click();

async function shootTheRest(paths, viewerToken) {
  const busy = paths['Rate-limit the public API'];
  const fresh = await client.create({ cwd: place.cwd });
  await client.request('_acphub/send', {
    sessionId: busy.split('/').at(-1),
    prompt: [{ type: 'text', text: 'Then add the limits to the changelog' }],
  });
  await shoot('fresh', `/sessions/${fresh.id}`, '.setup select');
  await shoot('permission', paths['Round invoice totals to whole cents'], '.ask');
  await shoot('question', paths['Choose a queue'], '.ask');
  await shoot('plan', paths['Move sign-in to tokens'], '.plan');
  await shoot('finished', paths['Fix the flaky checkout test'], '.changes');
  await shoot('delete', undefined, 'dialog', (page) =>
    click('Session actions')(page).then(() => click('Delete')(page)),
  );
  await shoot('failed', paths['Migrate the orders table'], '.problem');
  await shoot('commands', busy, '.commands', (page) => page.getByRole('textbox').fill('/'));
  await shoot('share', undefined, '.invitations', click('Share'));
  await shoot('share-link', undefined, '.qr', (page) => page.keyboard.type('Phone\n'));
  await shoot('viewer', `${busy}#token=${viewerToken}`, '.checklist');
  await shoot('missing', '/sessions/none', '.empty');
  await shoot('new', '/', '.choice', click('New session'));
  await shoot('import', undefined, '.nothing', click('Import a conversation'));
  await shoot('search', '/', 'mark', (page) => click('Search')(page).then(() => page.keyboard.type('token')));
  await shoot('settings', '/?status=failed', '.menu', click('Settings'));
  await shoot('keys', undefined, '.keys', click('Keyboard shortcuts'));
  await shoot('online', busy, '.checklist');
  await hub.stop();
  await shoot('offline', undefined, '.banner');
}

if (all) {
  await shoot('sign-in', '/#token=wrong', '.problem');
  await shoot('welcome', '/', '.agent');
}
const paths = await play(false);
const viewerToken = await watch(paths['Rate-limit the public API'], 'Wall screen');
await watch(paths['Upgrade the test runner'], 'Tablet');
await shoot('session', paths['Rate-limit the public API'], '.hljs-keyword');
await shoot('overview', '/', '.ask .hljs-keyword');
if (all) await shootTheRest({ ...paths, ...(await play(true)) }, viewerToken);

await browser.close();
await hub.stop();
process.exit();
