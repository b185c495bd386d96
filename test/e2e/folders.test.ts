import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { projectOf } from '@acphub/client';
import { openStore } from '@acphub/store';
import { expect, onTestFinished, test } from 'vitest';
import { button, eventually, ownerLink, withBrowser } from '../kit/browser.ts';
import { puppetHub, TestHub } from '../kit/hub.ts';
import { joinWorker } from '../kit/machines.ts';
import { makeRepository, writeGitConfig } from '../kit/repository.ts';

const browser = withBrowser();

/** A repository at ~/shop, and a link to it. */
function addShop(hub) {
  const [shop, link] = [join(hub.userHome, 'shop'), join(hub.root, 'link')];
  writeGitConfig(hub.userHome);
  makeRepository(shop, hub.userHome, { 'a.txt': 'a\n' });
  symlinkSync(shop, link);
  return { shop, link, spellings: [shop, `${shop}/`, '~/shop', link, `${link}/`] };
}

const demo = (hub, name, ...args) => hub.json(['new', '--agent', 'demo', '--name', name, ...args]);
const namesIn = async (hub, cwd) => (await hub.json(['ls', '--cwd', cwd])).map(({ name }) => name).sort();

test('every spelling of a folder lists the same sessions, and an editor keeps the path that it gave', async () => {
  const { hub, puppets } = await puppetHub({ 'session/prompt': (_, agent) => agent.turn.end() });
  const { link, spellings } = addShop(hub);
  await hub.start();
  const editor = await hub.connect({ cwd: link });
  const id = await editor.create();
  await editor.prompt(id, 'editor');
  const agent = await puppets.next();
  expect(agent.received.find(({ method }) => method === 'session/new').params.cwd).toBe(link);
  await demo(hub, 'home', '--cwd=~/shop');
  await demo(hub, 'worktree', '--cwd', '../link/', '--worktree');
  await demo(hub, 'elsewhere');

  for (const cwd of spellings) {
    expect(await namesIn(hub, cwd), cwd).toEqual(['editor', 'home', 'worktree']);
    const { sessions } = await editor.request('session/list', { cwd });
    expect(sessions.map((session) => session.cwd)).toEqual([cwd, cwd, cwd]);
  }
  expect((await hub.cli(['ls', '--cwd', '/nowhere'])).stderr).toContain('No session is in /nowhere.');

  await hub.restart();
  const again = await hub.connect({ cwd: link, load: id });
  expect(await again.prompt(id, 'More')).toMatchObject({ stopReason: 'end_turn' });
  expect((await puppets.next()).received.find(({ method }) => method === 'session/load').params.cwd).toBe(link);

  const watching = hub.cli(['ls', '--watch', '--json', '--cwd', link]);
  onTestFinished(() => void watching.kill());
  let begun = false;
  for await (const line of createInterface({ input: watching.stdout })) {
    expect(line).not.toContain('elsewhere');
    if (line.includes('"later"')) break;
    if (begun) continue;
    begun = true;
    await demo(hub, 'elsewhere too');
    await demo(hub, 'later', '--cwd=~/shop');
  }
  expect(begun).toBe(true);
});

test('sessions that were stored under other spellings join their project', async () => {
  const hub = new TestHub();
  const { shop, link } = addShop(hub);
  await hub.start();
  const typed = { slash: `${shop}/`, link, plain: shop };
  for (const name of Object.keys(typed)) await demo(hub, name, '--cwd', shop);
  await hub.kill('SIGTERM');
  const store = openStore(join(hub.home, 'acphub.db'));
  for (const summary of await store.directory.list({ limit: 9 }))
    await store.directory.put({ ...summary, cwd: typed[summary.name] });
  store.close();
  rmSync(join(hub.home, 'marks'), { recursive: true });

  await hub.start();
  expect((await hub.json(['ls'])).map(projectOf)).toEqual([shop, shop, shop]);
  expect(await namesIn(hub, shop)).toEqual(['link', 'plain', 'slash']);
});

test('a project that is sent to a worker keeps its one path, and ~ gives no way out of its folders', async () => {
  const [hub, box] = [new TestHub(), new TestHub()];
  const { shop, link } = addShop(hub);
  const own = join(box.userHome, 'own');
  mkdirSync(own);
  await hub.start();
  await joinWorker(hub, box, 'box', { args: ['--folder', own] });
  await demo(hub, 'link', '--worker', 'box', '--cwd', link);
  await demo(hub, 'home', '--worker', 'box', '--cwd=~/shop');
  expect(await namesIn(hub, shop)).toEqual(['home', 'link']);

  const inPlace = ['--worker', 'box', '--in-place'];
  expect(await demo(hub, 'own', ...inPlace, '--cwd=~/own/')).toMatchObject({ cwd: own });
  expect((await hub.cli(['new', '--agent', 'demo', ...inPlace, '--cwd=~/own/..'])).stderr).toContain('does not allow');
});

browser.test("the dashboard takes ~/shop, and its filter has one project for all of a folder's paths", async () => {
  const { hub } = await puppetHub();
  const { shop, link } = addShop(hub);
  await hub.start();
  await demo(hub, 'linked', '--cwd', link);
  await demo(hub, 'elsewhere');
  const page = await browser.open(ownerLink(hub));
  await button(page, 'New session').click();
  await page.getByLabel('Folder').fill('~/shop/');
  await page.getByLabel('Name (optional)').fill('typed');
  await button(page, 'Start').click();
  await page.getByRole('heading', { name: 'typed' }).waitFor();

  await page.getByRole('link', { name: /^Overview/ }).click();
  const filter = page.getByLabel('Filter by project');
  await eventually(() => filter.locator('option').allTextContents()).toEqual(['All projects', 'project', 'shop']);
  await filter.selectOption(shop);
  await eventually(() => page.locator('[data-session-link]').allTextContents()).toEqual(['typed', 'linked']);
});
