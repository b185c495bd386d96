// What the lists and dialogs around a session show, and where the browser's Back leads.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import {
  button,
  composer,
  eventually,
  expectAccessible,
  newTab,
  ownerLink,
  region,
  withBrowser,
} from '../kit/browser.ts';
import { puppetSession, TestHub } from '../kit/hub.ts';
import { begin, steps } from '../kit/puppets.ts';

const { open, test } = withBrowser();

const sidebar = (page) => page.getByRole('navigation', { name: 'Sessions' });

test("a finished checklist is not the next turn's progress, on a card, in the sidebar or in ls", async () => {
  const { hub, a, id, agent } = await puppetSession();
  const page = await open(ownerLink(hub, id));
  const overview = await newTab(page, ownerLink(hub));
  const tallies = async () =>
    [
      await overview.locator('.card-step').textContent(),
      await sidebar(page).textContent(),
      (await hub.cli(['ls'])).stdout,
    ].map((text) => /\d\/[23]/.exec(text)?.[0]);
  const expectEverywhere = (tally) => eventually(tallies).toEqual([tally, tally, tally]);
  async function next(turn) {
    turn.end();
    await turn.response;
    return begin(a, id, agent);
  }

  let turn = await begin(a, id, agent);
  agent.update('plan', { entries: steps('completed', 'completed', 'completed') });
  await expectEverywhere('3/3');
  turn = await next(turn);
  await expectEverywhere(undefined);
  await region(page, 'Checklist').getByText('of an earlier turn').waitFor();
  expect(await page.getByRole('progressbar').count()).toBe(0);

  // A list that is left unfinished is still the work at hand.
  agent.update('plan', { entries: steps('completed', 'pending') });
  await next(turn);
  await expectEverywhere('1/2');
});

test('a long group in the sidebar says how many more it has, and always shows the open session', async () => {
  const hub = await new TestHub().start();
  const client = await hub.client();
  const create = (name) => client.request('session/new', { cwd: hub.cwd, _meta: { acphub: { agent: 'demo', name } } });
  const { sessionId: oldest } = await create('Oldest');
  await client.request('_acphub/sleep', { sessionId: oldest });
  for (let index = 0; index < 17; index++)
    await client.request('session/fork', { sessionId: oldest, _meta: { acphub: { name: `Fork ${index}` } } });
  const page = await open(ownerLink(hub, oldest));
  const links = sidebar(page).locator('[data-session-link]');
  await eventually(() => links.count()).toBe(16);
  expect(await sidebar(page).locator('[aria-current]').textContent()).toContain('Oldest');
  await expectAccessible(page);
  await button(page, 'Show 2 more').click();
  await eventually(() => links.count()).toBe(18);
});

test('New session names a mistake in config.json, and lists the agents once it is mended', async () => {
  const { hub } = await puppetSession();
  const path = join(hub.home, 'config.json');
  const good = readFileSync(path);
  const page = await open(ownerLink(hub));
  writeFileSync(path, '{ "agents": ');
  await button(page, 'New session').click();
  const dialog = page.getByRole('dialog');
  await dialog.getByRole('alert').getByText('config.json').waitFor();
  writeFileSync(path, good);
  await button(dialog, 'Look again').click();
  await dialog.getByRole('radio', { name: /puppet/i, checked: true }).waitFor();
  expect(await dialog.getByRole('alert').count()).toBe(0);
});

describe("the browser's Back", () => {
  /** A session's page, reached from the overview. */
  async function onSession() {
    const { hub, a, id, agent } = await puppetSession();
    await begin(a, id, agent);
    const page = await open(ownerLink(hub));
    await page.locator('.card [data-session-link]').click();
    await composer(page).waitFor();
    return { hub, page, path: `/sessions/${id}` };
  }
  /** The paths in the tab's history, up to the current one, once no dialog is open. */
  async function expectHistory(page, ...paths) {
    await page.getByRole('dialog').waitFor({ state: 'detached' });
    const read = () =>
      page.evaluate(() =>
        navigation
          .entries()
          .slice(0, navigation.currentEntry.index + 1)
          .map(({ url }) => new URL(url).pathname),
      );
    await eventually(read).toEqual(paths);
  }
  async function openRename(page) {
    await button(page, 'Session actions').click();
    await button(page, 'Rename').click();
    await page.getByRole('dialog').waitFor();
  }

  test('closes a dialog and stays on the page, also after a reload, and New session keeps what was written', async () => {
    const { page, path } = await onSession();
    const name = page.getByLabel('Name (optional)');
    await openRename(page);
    await page.goBack();
    await expectHistory(page, '/', path);

    await button(page, 'New session').click();
    await name.fill('Half');
    await page.reload();
    await name.waitFor();
    await page.goBack();
    await expectHistory(page, '/', path);
    await button(page, 'New session').click();
    expect(await name.inputValue()).toBe('Half');
    await button(page, 'Cancel').click();
    await button(page, 'New session').click();
    expect(await name.inputValue()).toBe('');
  });

  test('leaves the page at once after a dialog was closed in any other way', async () => {
    const { page, path } = await onSession();
    for (const close of [
      () => page.keyboard.press('Escape'),
      () => button(page, 'Close').click(),
      () => page.reload(),
    ]) {
      await openRename(page);
      await close();
      await composer(page).waitFor();
      await expectHistory(page, '/', path);
    }
    await button(page, 'New session').click();
    await button(page, 'Import a conversation').click();
    await page.getByRole('dialog', { name: 'Import a conversation' }).waitFor();
    await page.goBack();
    await expectHistory(page, '/', path);
    await page.goBack();
    await page.locator('.card').waitFor();
  });

  test('returns to the page under a dialog that led elsewhere', async () => {
    const { page, path } = await onSession();
    await button(page, 'Search').click();
    await page.getByRole('dialog').getByRole('link').first().click();
    await expectHistory(page, '/', path);

    await button(page, 'New session').click();
    await page.getByLabel('Name (optional)').fill('Second');
    await button(page, 'Start').click();
    await page.getByRole('heading', { name: 'Second' }).waitFor();
    await expectHistory(page, '/', path, new URL(page.url()).pathname);
  });

  test("holds when a key acts before the browser has left a closed dialog's entry", async () => {
    const { page, path } = await onSession();
    const closeAndPress = (key) =>
      button(page, 'Close').evaluate(async (close, key) => {
        const goingBack = Promise.withResolvers();
        history.back = () => {
          delete history.back;
          history.back();
          goingBack.resolve();
        };
        close.click();
        await goingBack.promise;
        const arrived = new Promise((resolve) => addEventListener('popstate', resolve));
        dispatchEvent(new KeyboardEvent('keydown', { key }));
        await arrived;
      }, key);
    await openRename(page);
    await closeAndPress('?');
    await page.getByRole('dialog', { name: 'Keyboard shortcuts' }).waitFor();
    await closeAndPress('o');
    await expectHistory(page, '/', path, '/');
  });
});

test("the overview's address takes a project as a person types it", async () => {
  const { hub, a, id, agent } = await puppetSession();
  await begin(a, id, agent);
  const page = await open(ownerLink(hub));
  await page.locator('.card').waitFor();
  await page.goto(`${hub.url}/?project=${hub.cwd}/`);
  await page.locator('.card').waitFor();
  expect(new URL(page.url()).searchParams.get('project')).toBe(hub.cwd);
});
