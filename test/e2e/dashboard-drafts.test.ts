// Nothing that was typed is lost, and nothing that was sent comes back.
import { describe, expect } from 'vitest';
import { button, composer, eventually, newTab, ownerLink, region, send, withBrowser } from '../kit/browser.ts';
import { puppetHub, puppetSession, queueOf, TestHub } from '../kit/hub.ts';
import { proxyTo } from '../kit/proxy.ts';
import { begin, question, TAKES_IMAGES } from '../kit/puppets.ts';
import { PIXEL } from '../kit/real-agents.ts';
import { projectRepository, writeFiles } from '../kit/repository.ts';

const { open, test } = withBrowser();

/** The owner's page on a session in a turn, over a link that the test can break. */
async function inTurn(prepare = undefined) {
  const rig = await puppetSession(TAKES_IMAGES);
  const turn = await begin(rig.a, rig.id, rig.agent);
  const proxy = await proxyTo(rig.hub);
  const page = await open(`${proxy.url}/sessions/${rig.id}#token=${rig.hub.token}`, {}, prepare);
  await composer(page).waitFor();
  return { ...rig, turn, proxy, page };
}

/** The link stays broken for as long as the old page lives, so that it cannot put things right itself. */
async function reloadAndMend(page, proxy) {
  await page.reload({ waitUntil: 'commit' });
  proxy.mend();
}

const png = (name, padding = 0) => ({
  name,
  mimeType: 'image/png',
  buffer: Buffer.concat([Buffer.from(PIXEL.data, 'base64'), Buffer.alloc(padding, name)]),
});
const attach = (page, ...files) => page.locator('input[type=file]').setInputFiles(files);
const thumbnails = (page) => page.locator('.thumbnails img').count();
const typed = (page) => eventually(() => composer(page).inputValue());
const storedText = (page) => page.evaluate(() => JSON.stringify([localStorage, sessionStorage]));

const storedImages = (page) =>
  page.evaluate(async () => {
    const done = (request) =>
      new Promise((resolve) => request.addEventListener('success', () => resolve(request.result)));
    return done((await done(indexedDB.open('acphub'))).transaction('images').objectStore('images').count());
  });

describe('the prompt box', () => {
  test('two tabs share a draft with two 3 MB images through reloads, and sending it empties both', async () => {
    const { page, agent, turn } = await inTurn();
    const tab = await newTab(page, page.url());
    const files = [png('a.png', 3_000_000), png('b.png', 3_000_000)];
    await composer(page).fill('One');
    await attach(page, ...files);
    await eventually(() => thumbnails(tab)).toBe(2);
    await typed(tab).toBe('One');
    await composer(tab).fill('One, two');
    for (const each of [tab, page]) {
      await each.reload();
      await typed(each).toBe('One, two');
      await eventually(() => thumbnails(each)).toBe(2);
    }

    turn.end();
    await send(tab, 'One, two');
    const [words, ...images] = (await agent.prompts.next()).params.prompt;
    expect(words.text).toBe('One, two');
    expect(images.map(({ data }, index) => Buffer.from(data, 'base64').equals(files[index].buffer))).toEqual([
      true,
      true,
    ]);
    await typed(page).toBe('');
    await eventually(async () => [await thumbnails(page), await storedImages(page)]).toEqual([0, 0]);
  });

  test('a prompt whose reply was lost does not return after a reload, and what was typed after it does', async () => {
    const { hub, id, page, proxy } = await inTurn();
    await composer(page).fill('Once');
    await attach(page, png('a.png'));
    await button(page, 'Queue').click({ trial: true });
    proxy.lose('replies');
    await composer(page).press('Enter');
    await hub.shows(id, ({ queued }) => queued === 1);
    await composer(page).pressSequentially('Later');
    await reloadAndMend(page, proxy);
    await typed(page).toBe('Later');
    expect(await thumbnails(page)).toBe(0);
    await send(page, 'Once');
    expect(await queueOf(hub, id)).toEqual(['Once', 'Once']);
  });

  test('a prompt that never reached the hub is a draft again after a reload, and waits to be sent', async () => {
    const { hub, id, page, proxy } = await inTurn();
    await composer(page).fill('Lost');
    proxy.lose('requests');
    await composer(page).press('Enter');
    await reloadAndMend(page, proxy);
    await button(page, 'Queue').click({ trial: true });
    expect([await composer(page).inputValue(), await queueOf(hub, id)]).toEqual(['Lost', []]);
    await send(page, 'Lost');
    expect(await queueOf(hub, id)).toEqual(['Lost']);
  });

  test('an image that the browser will not store says so, and can still be sent', async () => {
    const { page, agent, turn } = await inTurn((context) =>
      context.addInitScript(() => {
        IDBObjectStore.prototype.put = () => {
          throw new DOMException('Full', 'QuotaExceededError');
        };
      }),
    );
    await attach(page, png('lost.png'));
    await page.getByText('This browser would not store lost.png').waitFor();
    await page.reload();
    await page.getByText('lost.png was not kept').waitFor();
    await button(page, 'Remove attachment 1').click();
    await attach(page, png('a.png'));
    await eventually(() => thumbnails(page)).toBe(1);
    turn.end();
    await send(page, 'Look');
    expect((await agent.prompts.next()).params.prompt[1]).toEqual(PIXEL);
  });

  test("the first release's draft opens whole", async () => {
    const { id, page } = await inTurn();
    const address = page.url();
    const old = {
      [`acphub.draft.${id}`]: '"Old"',
      [`acphub.images.${id}`]: JSON.stringify([PIXEL]),
      [`acphub.revision.${id}`]: '"Shorten the plan"',
    };
    // From a page that is not the dashboard, which would take them up before its reload.
    await page.goto(new URL('/icon.svg', address).href);
    await page.evaluate((items) => void Object.assign(localStorage, items), old);
    for (const _ of ['moved', 'kept']) {
      await page.goto(address);
      await typed(page).toBe('Old\n\nShorten the plan');
      await eventually(() => thumbnails(page)).toBe(1);
    }
  });
});

test('review comments whose reply was lost do not return', async () => {
  const { hub, puppets } = await puppetHub();
  projectRepository(hub, { 'a.txt': 'one\n' });
  await hub.start();
  const a = await hub.connect();
  const id = await a.create();
  const agent = await puppets.next();
  const turn = await begin(a, id, agent);
  writeFiles(hub.cwd, { 'a.txt': 'two\n' });
  turn.end();
  const proxy = await proxyTo(hub);
  const page = await open(`${proxy.url}/sessions/${id}#token=${hub.token}`);
  await page.getByRole('link', { name: /^Changes( \+|$)/ }).click();
  await button(page, 'Comment on line 1').click();
  await page.keyboard.type('Why two?');
  proxy.lose('replies');
  await button(page, 'Send to the agent').click();
  expect((await agent.prompts.next()).text).toContain('Why two?');
  await reloadAndMend(page, proxy);
  await button(page, 'Comment on line 1').waitFor();
  await eventually(() => page.locator('.comment, .review').count()).toBe(0);
});

test("a queued prompt's edit survives a reload, and is over once the hub has it", async () => {
  const { hub, id, page, proxy } = await inTurn();
  await send(page, 'Old');
  await button(page, 'Edit').click();
  await page.getByLabel('Queued prompt').fill('New');
  await page.reload();
  expect(await page.getByLabel('Queued prompt').inputValue()).toBe('New');
  await button(page, 'Save').click({ trial: true });
  proxy.lose('replies');
  await button(page, 'Save').click();
  await eventually(() => queueOf(hub, id)).toEqual(['New']);
  await reloadAndMend(page, proxy);
  await button(page, 'Edit').waitFor();
});

describe("an agent's question", () => {
  const FIELDS = {
    store: { type: 'string', enum: ['SQLite', 'Postgres'] },
    extras: { type: 'array', items: { type: 'string', enum: ['Backups', 'Replicas'] }, default: ['Backups'] },
    notes: { type: 'string', title: 'Notes' },
    password: { type: 'string', title: 'Password', _meta: { acphub: { secret: true } } },
  };

  test('a half-filled form survives a reload, but for its secret', async () => {
    const { page, agent } = await inTurn();
    const answer = question(agent, FIELDS);
    await page.getByLabel('Postgres').check();
    await page.getByLabel('Backups').uncheck();
    await page.getByLabel('Replicas').check();
    await page.getByLabel('Password').fill('made-up-secret');
    await page.getByLabel('Notes').fill('Half');
    expect(await storedText(page)).not.toContain('made-up-secret');
    await page.reload();
    await page.getByLabel('Password').fill('again');
    await button(page, 'Answer').click();
    expect((await answer).content).toEqual({
      store: 'Postgres',
      extras: ['Replicas'],
      notes: 'Half',
      password: 'again',
    });
    await eventually(() => storedText(page)).not.toContain('Half');
    expect(await composer(page).inputValue()).toBe('');
  });

  test('when another answers it, what was typed goes to the prompt box once, without the secret', async () => {
    const { hub, id, page, agent } = await inTurn();
    const [tab, other] = [await newTab(page, page.url()), await open((await hub.invite('approver', id)).url)];
    question(agent, FIELDS);
    await composer(page).fill('A draft');
    await page.getByLabel('Password').fill('made-up-secret');
    await page.getByLabel('Notes').fill('Half a thought');
    await eventually(() => tab.getByLabel('Notes').inputValue()).toBe('Half a thought');
    await button(other, 'Skip').click();
    for (const each of [page, tab]) await region(each, 'Question').waitFor({ state: 'detached' });
    await eventually(() => storedText(page)).not.toContain('subject');
    for (const each of [page, tab]) await typed(each).toBe('A draft\n\nHalf a thought');
  });

  test('an answer that never arrived is still there after a reload, and one whose reply was lost is not', async () => {
    const { page, proxy, agent } = await inTurn();
    const answer = question(agent, { notes: FIELDS.notes });
    await page.getByLabel('Notes').fill('Mine');
    for (const lost of ['requests', 'replies']) {
      await button(page, 'Answer').click({ trial: true });
      expect(await page.getByLabel('Notes').inputValue()).toBe('Mine');
      proxy.lose(lost);
      await button(page, 'Answer').click();
      if (lost === 'replies') expect((await answer).content).toEqual({ notes: 'Mine' });
      await reloadAndMend(page, proxy);
    }
    await eventually(() => storedText(page)).not.toContain('Mine');
    expect(await composer(page).inputValue()).toBe('');
  });
});

test('the New session form survives a reload, and does not return once it has started a session', async () => {
  const { hub, page, proxy } = await inTurn();
  await button(page, 'New session').click();
  await page.getByLabel('Name (optional)').fill('Half');
  await page.getByLabel('in a git worktree').check();
  await page.getByLabel('New branch').fill('topic');
  await page.reload();
  const values = ['Folder', 'Name (optional)', 'New branch'].map((label) =>
    page.getByLabel(label, { exact: true }).inputValue(),
  );
  expect(await Promise.all(values)).toEqual([hub.cwd, 'Half', 'topic']);

  await page.getByLabel('in a git worktree').uncheck();
  proxy.lose('replies');
  await button(page, 'Start').click();
  await eventually(async () => (await hub.json(['ls'])).map(({ name }) => name)).toContain('Half');
  await reloadAndMend(page, proxy);
  await page.getByRole('heading', { name: 'Half' }).waitFor();
  await button(page, 'New session').click();
  expect(await page.getByLabel('Name (optional)').inputValue()).toBe('');
});

describe("a deleted session's drafts", () => {
  async function write(page, words) {
    await composer(page).fill(words);
    await attach(page, png('a.png'));
    await eventually(() => thumbnails(page)).toBe(1);
  }
  const stored = (page) =>
    eventually(async () => [(await storedText(page)).match(/Draft \w+/g)?.sort() ?? [], await storedImages(page)]);

  test('go with it, from its page, from another, or when the page next opens, and those of an archived one stay', async () => {
    const hub = await new TestHub().start();
    const client = await hub.client();
    const page = await open(ownerLink(hub));
    await button(page, 'New session').waitFor();
    const ids = {};
    for (const name of ['archived', 'closed', 'elsewhere', 'shown']) {
      const made = await client.request('session/new', { cwd: hub.cwd, _meta: { acphub: { agent: 'demo' } } });
      ids[name] = made.sessionId;
      await page.goto(`${hub.url}/sessions/${ids[name]}`);
      await write(page, `Draft ${name}`);
    }
    const remove = (name) => client.request('session/delete', { sessionId: ids[name] });
    await client.request('_acphub/archive', { sessionId: ids.archived });
    await remove('elsewhere');
    await stored(page).toEqual([['Draft archived', 'Draft closed', 'Draft shown'], 3]);
    await remove('shown');
    await stored(page).toEqual([['Draft archived', 'Draft closed'], 2]);
    await page.goto('about:blank');
    await remove('closed');
    await page.goto(hub.url);
    await stored(page).toEqual([['Draft archived'], 1]);
  });

  test('are not confused with those of another home that is served at the same address', async () => {
    const [hub, other] = [await new TestHub().start(), new TestHub()];
    const { id } = await hub.json(['new', '--agent', 'demo']);
    const page = await open(ownerLink(hub, id));
    await write(page, 'Draft kept');
    await page.goto('about:blank');
    await hub.kill('SIGTERM');
    await other.start(['--port', new URL(hub.url).port]);
    const { id: otherId } = await other.json(['new', '--agent', 'demo']);
    await page.goto(ownerLink(other, otherId));
    await write(page, 'Draft deleted');
    await page.goto('about:blank');
    await other.cli(['rm', otherId]);
    await page.goto(other.url);
    await stored(page).toEqual([['Draft kept'], 1]);
  });

  test("go for a guest whose link ended with it, and a guest's link takes none of another session's", async () => {
    const { hub, id, page, proxy } = await inTurn();
    await write(page, 'Draft owner');
    const client = await hub.client();
    const { sessionId } = await client.request('session/new', { cwd: hub.cwd, _meta: { acphub: { agent: 'demo' } } });
    const guestPath = `${proxy.url}/sessions/${sessionId}`;
    await page.goto(`${guestPath}#token=${(await hub.invite('contributor', sessionId)).token}`);
    await write(page, 'Draft guest');
    await page.goto('about:blank');
    await client.request('session/delete', { sessionId });
    await page.goto(guestPath);
    await page.getByText('Sign in to acphub').waitFor();
    await stored(page).toEqual([['Draft owner'], 1]);
    await page.goto(`${proxy.url}/sessions/${id}`);
    await typed(page).toBe('Draft owner');
  });
});

test('no draft is shown to another person in that browser, or outlives signing out', async () => {
  const { hub, id, page, proxy, agent } = await inTurn();
  question(agent, { notes: { type: 'string', title: 'Notes' } });
  await page.getByLabel('Notes').fill('Private answer');
  await composer(page).fill('Private prompt');
  await attach(page, png('Private.png'));
  await eventually(() => thumbnails(page)).toBe(1);
  await button(page, 'New session').click();
  await page.getByLabel('Name (optional)').fill('Private name');

  const guest = await newTab(page, `${proxy.url}/sessions/${id}#token=${(await hub.invite('approver')).token}`);
  await button(guest, 'New session').click();
  const fields = [guest.getByLabel('Notes'), guest.getByLabel('Name (optional)'), guest.locator('.composer textarea')];
  expect(await Promise.all(fields.map((field) => field.inputValue()))).toEqual(['', '', '']);
  expect(await thumbnails(guest)).toBe(0);
  await guest.keyboard.press('Escape');

  await button(guest, 'Settings').click();
  await button(guest, 'Sign out').click();
  await page.getByText('Sign in to acphub').waitFor();
  await eventually(() => storedImages(page)).toBe(0);
  expect(await storedText(page)).not.toContain('Private');
  await page.getByLabel('Link or token').fill(ownerLink(hub));
  await button(page, 'Sign in').click();
  expect([await composer(page).inputValue(), await page.getByLabel('Notes').inputValue()]).toEqual(['', '']);
});
