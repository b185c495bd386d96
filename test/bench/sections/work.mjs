import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { connect } from '../../../dist/client.js';
import { acphub } from '../../kit/binaries.mjs';
import { DESKTOP, hasChromiumFor, launchChromium } from '../../kit/chromium.mjs';
import { pathOf } from '../editing-agent.mjs';
import { newPlace, startAcphub, tokenOf, withHubs } from '../hubs.mjs';
import { percentile } from '../loads.mjs';
import { longestTask } from './dashboard.mjs';

const AGENT = { driver: 'acp', command: process.execPath, args: [join(import.meta.dirname, '../editing-agent.mjs')] };

async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

export function makeRepository(files) {
  const place = newPlace({ defaultAgent: 'editing', agents: { editing: AGENT } });
  const { cwd, env, root } = place;
  writeFileSync(join(root, '.gitconfig'), '[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n');
  for (let index = 0; index < files; index++) {
    const path = join(cwd, pathOf(index));
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, Array.from({ length: 30 }, (_, line) => `export const value${line} = "${index}";\n`).join(''));
  }
  const git = (...args) => execFileSync('git', args, { cwd, env, stdio: 'ignore' });
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'Start'], ['gc']]) git(...args);
  return { place, git };
}

/** Resolves to the time from the turn's end until its changes are known, which is one snapshot and its counts. */
async function editingTurn(session, count) {
  let endedAt;
  const recorded = new Promise((resolve) => {
    const stop = session.onEvent((event) => {
      if (event.type === 'turn_ended') endedAt = event.at;
      if (event.type === 'turn_changed') resolve([event.changes, Date.now() - endedAt, stop()]);
    });
  });
  const untilEnd = await timed(() => session.prompt(`edit ${count}`));
  const [changes, ms] = await recorded;
  // An edit that got ahead of the turn's first snapshot would be missing here.
  if (changes.files !== count)
    throw new Error(`The turn edited ${count} files, and its changes have ${changes.files}.`);
  return { untilEnd, ms };
}

async function measurePage(hub, session, files, report) {
  const browser = await launchChromium();
  try {
    const page = await browser.newPage(DESKTOP);
    await page.goto(`${hub.url}/sessions/${session.id}#token=${tokenOf(hub.place)}`);
    const link = page.getByRole('link', { name: `${files.toLocaleString('en')} files changed` });
    await link.waitFor();
    let shownAfter;
    const longest = await longestTask(browser, page, async () => {
      shownAfter = await timed(() => link.click().then(() => page.locator('.cell .hljs-keyword').first().waitFor()));
      await page.locator('.file-diffs').hover();
      for (let turns = 0; turns < 20; turns++) await page.mouse.wheel(0, 3000);
      await page.locator('.file-loading').first().waitFor({ state: 'detached' });
    });
    report.under(`Dashboard: opening and scrolling a diff of ${files} files, longest task, ms`, longest.ms, 100);
    report.under('The same, until its first lines are highlighted, ms', shownAfter);
  } finally {
    await browser.close();
  }
}

async function measureRepository(files, { report, rounds }, more = async () => {}) {
  const { place, git } = makeRepository(files);
  await withHubs([() => startAcphub(place)], async ([hub]) => {
    const client = await connect({ url: hub.url, token: tokenOf(place) });
    const session = await client.create({ cwd: place.cwd });
    report.under(`${files} files: the first snapshot, ms`, (await editingTurn(session, 3)).untilEnd);
    const samples = [];
    for (let round = 0; round < rounds * 3; round++)
      samples.push({ ...(await editingTurn(session, 3)), status: await timed(() => git('status')) });
    const median = (name) =>
      percentile(
        samples.map((sample) => sample[name]),
        0.5,
      );
    const limit = files >= 50_000 ? 3 : undefined;
    report.within(
      `${files} files: a snapshot of 3 edits with its counts, beside \`git status\`, ms`,
      median('ms'),
      median('status'),
      limit,
    );
    report.within(
      `${files} files: a prompt's wait for its snapshot, beside \`git status\`, ms`,
      median('untilEnd'),
      median('status'),
      limit,
    );
    await more({ hub, client, session, git });
    client.close();
  });
}

export async function work(options) {
  const { report, scale } = options;
  await measureRepository(scale(200), options);
  await measureRepository(scale(50_000), options, async ({ hub, client, session, git }) => {
    const { cwd, env } = hub.place;
    const command = (...args) =>
      timed(() => execFileSync(process.execPath, [acphub, ...args], { env, cwd, stdio: 'ignore' }));
    const edits = scale(2000);
    await editingTurn(session, edits);
    report.within(
      `\`acphub diff\` of ${edits} files, beside \`git diff\`, ms`,
      await command('diff', session.id),
      await timed(() => git('diff')),
    );
    if (hasChromiumFor("the Changes view's figures")) await measurePage(hub, session, edits, report);
    report.under(`\`acphub undo --yes\` of ${edits} files, ms`, await command('undo', '--yes', session.id));
    report.under(
      'Completing `@file-49`, ms',
      await timed(() => client.request('_acphub/files', { sessionId: session.id, query: 'file-49' })),
    );

    git('checkout', '.');
    const byHand = await timed(() => git('worktree', 'add', '../by-hand'));
    report.within(
      '`acphub new --worktree`, beside `git worktree add`, ms',
      await command('new', '--worktree', '--name', 'bench'),
      byHand,
    );
    await command('send', 'bench', '--wait', 'edit 3');
    for (const name of ['land', 'archive']) report.under(`\`acphub ${name}\`, ms`, await command(name, 'bench'));
  });
}
