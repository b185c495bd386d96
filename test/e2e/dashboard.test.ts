import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect } from 'vitest';
import {
  button,
  composer,
  eventually,
  expectAccessible,
  ownerLink,
  region,
  send,
  stepsOn,
  withBrowser,
} from '../kit/browser.ts';
import { PHONE } from '../kit/chromium.mjs';
import { puppetSession, TestHub } from '../kit/hub.ts';
import { install } from '../kit/installation.ts';
import { proxyTo } from '../kit/proxy.ts';
import { output, steps, TAKES_IMAGES } from '../kit/puppets.ts';
import { PIXEL } from '../kit/real-agents.ts';

const { open, test } = withBrowser();

/** The owner's page, on a session whose puppet has just been prompted. */
async function inTurn(options = {}) {
  const session = await puppetSession();
  const page = await open(ownerLink(session.hub, session.id), options);
  await composer(page).fill('Go');
  await button(page, 'Send').click();
  await eventually(() => composer(page).inputValue()).toBe('');
  return { ...session, page, turn: await session.agent.prompts.next() };
}

/** The owner's page, over a link that the test can break. */
async function overProxy(script = {}) {
  const session = await puppetSession(script);
  const proxy = await proxyTo(session.hub);
  return { ...session, proxy, page: await open(`${proxy.url}/sessions/${session.id}#token=${session.hub.token}`) };
}

/** Pastes a PNG, with bytes after its end to make it as large as wanted. */
const pasteImage = (page, data = PIXEL.data, padding = 0) =>
  composer(page).evaluate(
    (element, [data, padding]) => {
      const bytes = Uint8Array.from(atob(data), (char) => char.charCodeAt(0));
      const clipboardData = new DataTransfer();
      clipboardData.items.add(new File([bytes, new Uint8Array(padding)], 'a.png', { type: 'image/png' }));
      element.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true }));
    },
    [data, padding],
  );

test('the page rides through a restart with its request, and loads itself again only for another version', async () => {
  const { hub, page, agent, turn } = await inTurn();
  const answer = agent.ask();
  await composer(page).fill('A draft');
  await page.evaluate(() => Object.assign(window, { loadedBefore: true }));
  await hub.json(['restart']);
  agent.say('Still here');
  await page.getByText('Still here').waitFor();
  expect(await page.evaluate(() => window.loadedBefore)).toBe(true);

  hub.command = install(join(hub.root, 'upgrade'), '9.0.0');
  await Promise.all([page.waitForEvent('load'), hub.json(['restart'])]);
  await button(page, 'Yes').click();
  expect([await answer, await composer(page).inputValue()]).toEqual(['yes', 'A draft']);
  turn.end();
});

describe('signing in', () => {
  test('the first run lists the agents and plays the demo; the token leaves the address and is remembered', async () => {
    const hub = await new TestHub().start();
    const page = await open(ownerLink(hub));
    await page.getByText('npm install -g opencode-ai').waitFor();
    expect(page.url()).toBe(`${hub.url}/`);
    await expectAccessible(page);
    const { errors, data } = await (await page.context().newCDPSession(page)).send('Page.getAppManifest');
    expect([errors, JSON.parse(data).display]).toEqual([[], 'standalone']);

    await button(page, 'Run the demo').click();
    await button(page, 'Allow').click();
    await page.getByText('1 file changed').waitFor();
    await region(page, 'Checklist')
      .getByRole('button', { name: /Scout the code/ })
      .click();
    expect((await stepsOn(page)).slice(3)).toEqual([
      'Done: Run the tests',
      'Done: Search for callers',
      'Done: Read greet.ts',
    ]);
    await expectAccessible(page);

    const tab = await page.context().newPage();
    await tab.goto(page.url());
    await tab.getByText('1 file changed').waitFor();
    expect(await page.context().cookies()).toEqual([]);
  });

  test('the page that `acphub` opens signs one browser in, once, and buys it one token', async () => {
    const hub = await new TestHub().start();
    const link = async () => {
      await hub.cli(['open'], { env: { BROWSER: 'true' } });
      return /url=(.*)"/.exec(readFileSync(`${hub.home}/sign-in.html`, 'utf8'))[1];
    };
    const first = await link();
    const page = await open(first);
    await button(page, 'Run the demo').waitFor();
    expect(page.url()).toBe(`${hub.url}/`);
    await (await open(first)).getByText('That sign-in works once').waitFor();

    const tab = await page.context().newPage();
    await tab.goto(await link());
    await button(tab, 'Run the demo').waitFor();
    expect((await hub.json(['share', 'list'])).filter(({ name }) => name === 'browser')).toHaveLength(1);
  });

  test('a shared link signs in with its role until it is revoked, and does not sign the owner out', async () => {
    const { hub, page } = await inTurn();
    await button(page, 'Share').click();
    await page.getByLabel('Who is it for?').fill('Tablet');
    await page.getByRole('radio', { name: 'Contributor' }).check();
    await expectAccessible(page);
    await button(page, 'Create link').click();
    await page.getByRole('img', { name: 'QR code' }).waitFor();
    const link = await page.getByLabel('Link', { exact: true }).inputValue();

    const guest = await page.context().newPage();
    await guest.goto(link);
    await composer(guest).waitFor();
    expect(await guest.getByRole('combobox').or(button(guest, 'Share')).count()).toBe(0);
    await button(page, 'Revoke Tablet').click();
    await guest.getByRole('heading', { name: 'Sign in' }).waitFor();
    await expectAccessible(guest);
    await guest.goto(hub.url);
    await button(guest, 'New session').waitFor();

    const stranger = await open(hub.url);
    await stranger.getByLabel('Link or token').fill(ownerLink(hub));
    await button(stranger, 'Sign in').click();
    await stranger.getByRole('article', { name: 'Go' }).waitFor();
  });

  test('neither an open dialog nor the call for attention outlasts the person who was signed in', async () => {
    const { hub, id, agent } = await inTurn();
    const [approver, viewer] = [await hub.invite('approver'), await hub.invite('viewer', id)];
    const page = await open(approver.url);
    const icon = () => page.locator('link[rel=icon]').getAttribute('href');
    void agent.ask();
    await eventually(icon).toBe('/icon-attention.svg');
    await button(page, 'New session').click();
    await (await hub.client()).request('_acphub/invitations/revoke', { id: approver.invitation.id });
    await eventually(icon).toBe('/icon.svg');
    await page.getByLabel('Link or token').fill(viewer.url);
    await button(page, 'Sign in').click();
    await page.getByText('You are watching as a viewer.').waitFor();
    expect(await page.getByRole('dialog').count()).toBe(0);
  });
});

describe('the overview', () => {
  test('a new request joins the end of those that wait', async () => {
    const { hub, puppets, page, agent } = await inTurn();
    await page.goto(hub.url);
    const waiting = () => region(page, 'Needs you').getByRole('heading', { level: 3 }).allTextContents();
    void agent.ask();
    await eventually(waiting).toEqual(['Go']);
    await (await (await hub.client()).create({ cwd: hub.cwd })).send('Later');
    const later = await puppets.next();
    await later.prompts.next();
    void later.ask();
    await eventually(waiting).toEqual(['Go', 'Later']);
  });

  test('what needs a person comes first, flags the tab, notifies, and is answered in place', async () => {
    const { hub, page, agent } = await inTurn({ permissions: ['notifications'] });
    const client = await hub.client();
    await (await client.create({ cwd: hub.userHome })).rename('Elsewhere');
    await page.getByRole('link', { name: /^Overview/ }).click();
    await button(page, 'Settings').click();
    await button(page, 'Turn notifications on').click();
    await page.getByText('Turn notifications off').waitFor({ state: 'attached' });
    await page.evaluate(() => {
      document.hasFocus = () => false;
    });
    const icon = () => page.locator('link[rel=icon]').getAttribute('href');
    const names = () => page.getByRole('heading', { level: 3 }).allTextContents();

    const command = `make ${'--long-option '.repeat(40)}&&\nrm -r build`;
    const answer = agent.ask('Build it', { kind: 'execute', rawInput: { command } });
    await eventually(() => region(page, 'Needs you').locator('pre').textContent()).toBe(command);
    await eventually(async () => [await names(), await page.title(), await icon()]).toEqual([
      ['Go', 'Elsewhere'],
      '(1) Needs you · acphub',
      '/icon-attention.svg',
    ]);
    await eventually(() =>
      page.evaluate(async () =>
        (await (await navigator.serviceWorker.ready).getNotifications()).map(({ body }) => body),
      ),
    ).toEqual(['Needs you: Build it']);
    await expectAccessible(page);

    await page.keyboard.press('a');
    for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
    expect(await answer).toBe('yes');
    await eventually(icon).toBe('/icon.svg');

    await page.getByLabel('Filter by project').selectOption(hub.userHome);
    await eventually(names).toEqual(['Elsewhere']);
    await page.getByLabel('Filter by status').selectOption('working');
    await page.getByRole('link', { name: 'Show all' }).click();
    await eventually(names).toEqual(['Go', 'Elsewhere']);
  });

  test('a viewer is notified that a turn has finished, and not of a request that they may not answer', async () => {
    const { hub, page: owner, agent, turn } = await inTurn();
    const page = await open((await hub.invite('viewer')).url, { permissions: ['notifications'] }, (context) =>
      context.addInitScript(() => {
        if (location.protocol === 'about:') return;
        localStorage.setItem('acphub.notifications', 'true');
        document.hasFocus = () => false;
        window.notified = [];
        ServiceWorkerRegistration.prototype.showNotification = async (_, { body }) => window.notified.push(body);
        PushManager.prototype.subscribe = () => Promise.reject(new Error('There is no push service here.'));
      }),
    );
    await region(page, 'Working').waitFor();
    const answer = agent.ask();
    await page.getByText('Waiting for someone who may answer').waitFor();
    await button(owner, 'Yes').click();
    await answer;
    turn.end();
    await eventually(() => page.evaluate(() => window.notified)).toEqual(['Finished']);
  });
});

describe('acting', () => {
  test('a new session is refused with the reason, or starts in a worktree and shows its branch', async () => {
    const { hub } = await puppetSession();
    const page = await open(ownerLink(hub));
    await button(page, 'New session').waitFor();
    await page.keyboard.press('n');
    await page.getByLabel('Folder').fill(hub.cwd);
    await page.getByRole('checkbox', { name: 'git worktree' }).check();
    await button(page, 'Start').click();
    await eventually(() => page.getByRole('alert').textContent()).toMatch(/git/);
    await expectAccessible(page);

    const git = execa({ cwd: hub.cwd, env: hub.env, extendEnv: false });
    await git`git init`;
    await git`git -c user.name=test -c user.email=test@example.com commit --allow-empty -m Start`;
    await button(page, 'Start').click();
    const branch = await page.getByTitle('Branch').textContent();
    expect((await git`git branch`).stdout).toContain(branch);
  });

  test('a request shows its input when that holds no plain command', async () => {
    const { page, agent } = await inTurn();
    void agent.ask('Tidy up', { kind: 'execute', rawInput: { script: 'rm -r build' } });
    await region(page, 'Permission request').getByText('rm -r build').waitFor();
  });

  test('a mode that the agent did not list is shown as it is', async () => {
    const { page, agent } = await inTurn();
    agent.update('current_mode_update', { currentModeId: 'unlisted' });
    await eventually(() => page.getByLabel('Mode', { exact: true }).inputValue()).toBe('unlisted');
  });

  test('Enter does not open a hit of the search before', async () => {
    const { hub, page, proxy } = await overProxy();
    await send(page, 'Find the aardvark');
    const client = await hub.client();
    await eventually(async () => (await client.request('_acphub/search', { query: 'aardvark' })).hits).toHaveLength(1);
    await button(page, 'Search').click();
    const field = page.getByRole('textbox', { name: 'Search' });
    await field.fill('aardvark');
    await page.locator('mark').waitFor();
    proxy.freeze();
    await field.fill('zebra');
    await field.press('Enter');
    expect(page.url()).not.toContain('?');
    proxy.cut();
    await page.getByText('Nothing matches.').waitFor();
  });

  test('prompts are queued, moved, edited and withdrawn, and the turn is stopped', async () => {
    const { page, agent, turn } = await inTurn();
    const items = region(page, 'Queue').getByRole('listitem');
    for (const words of ['One', 'Two', 'Three']) await send(page, words);
    await button(items.nth(2), 'Move up').click();
    await eventually(() => items.locator('.clip').allTextContents()).toEqual(['One', 'Three', 'Two']);
    await expectAccessible(page);
    await button(items.nth(1), 'Edit').click();
    await page.getByLabel('Queued prompt').fill('Third');
    await button(page, 'Save').click();
    await button(items.nth(0), 'Withdraw').click();
    await eventually(() => items.locator('.clip').allTextContents()).toEqual(['Third', 'Two']);

    turn.end();
    expect((await agent.prompts.next()).text).toBe('Third');
    await button(page, 'Stop').click();
    await page.getByText(/^Stopped after/).waitFor();
  });

  test('a draft and its pasted image survive a reload, and slash commands complete', async () => {
    const { hub, id, agent } = await puppetSession(TAKES_IMAGES);
    const page = await open(ownerLink(hub, id));
    agent.update('available_commands_update', {
      availableCommands: ['rebase', 'review'].map((name) => ({ name, description: name })),
    });
    await composer(page).fill('/re');
    await page.getByRole('option', { name: '/review' }).waitFor();
    await expectAccessible(page);
    for (const key of ['ArrowDown', 'Enter']) await composer(page).press(key);
    await pasteImage(page);
    await page.getByAltText('Attachment 1').waitFor();

    await page.reload();
    expect(await composer(page).inputValue()).toBe('/review ');
    await composer(page).press('Enter');
    expect((await agent.prompts.next()).params.prompt).toEqual([{ type: 'text', text: '/review' }, PIXEL]);
    await region(page, 'Transcript').getByAltText('Attached').waitFor();
  });

  test('what is added to a draft while it is being sent stays', async () => {
    const { page, proxy, agent } = await overProxy(TAKES_IMAGES);
    await composer(page).fill('First');
    proxy.freeze();
    await button(page, 'Send').click();
    await composer(page).pressSequentially('Second');
    await pasteImage(page);
    await page.getByAltText('Attachment 1').waitFor();
    proxy.cut();
    expect((await agent.prompts.next()).params.prompt).toEqual([{ type: 'text', text: 'First' }]);
    await eventually(() => composer(page).inputValue()).toBe('Second');
    expect(await page.getByAltText('Attachment 1').count()).toBe(1);
  });

  test('a large transparent image is scaled down onto white', async () => {
    const { page } = await inTurn();
    const clear = await page.evaluate(() => document.createElement('canvas').toDataURL().split(',')[1]);
    await pasteImage(page, clear, 4_000_000);
    const corner = await page.getByAltText('Attachment 1').evaluate(async (image) => {
      await image.decode();
      const context = new OffscreenCanvas(1, 1).getContext('2d');
      context.drawImage(image, 0, 0);
      return [...context.getImageData(0, 0, 1, 1).data];
    });
    expect(corner).toEqual([255, 255, 255, 255]);
  });

  test('a question is answered on a phone, where nothing is wider than the screen', async () => {
    const { page, agent } = await inTurn(PHONE);
    agent.update('plan', { entries: steps('in_progress', 'pending') });
    agent.say(`${'unbroken'.repeat(30)}\n\n\`\`\`\n${'wide '.repeat(60)}\n\`\`\``);
    const properties = {
      store: { type: 'string', title: 'Store', enum: ['SQLite', 'Postgres'] },
      copies: { type: 'integer', title: 'Copies' },
    };
    const answer = agent.request('elicitation/create', {
      sessionId: 'native',
      mode: 'form',
      message: 'Where to?',
      requestedSchema: { type: 'object', properties },
    });
    await page.getByRole('radio', { name: 'Postgres' }).check();
    await page.getByLabel('Copies').fill('3');
    await expectAccessible(page);
    const overflowing = await page
      .locator('html, main, .transcript, .dock')
      .evaluateAll((all) => all.filter((each) => each.scrollWidth > 390).length);
    expect(overflowing).toBe(0);
    await button(page, 'Answer').click();
    expect(await answer).toEqual({ action: 'accept', content: { store: 'Postgres', copies: 3 } });
  });

  test('a session is renamed, exported, and deleted only after a confirmation', async () => {
    const { hub, page, agent, turn } = await inTurn();
    agent.say('The reply.');
    turn.end();
    await page.getByText(/^Finished after/).waitFor();
    const choose = (name) =>
      button(page, 'Session actions')
        .click()
        .then(() => button(page, name).click());
    await choose('Rename');
    await page.keyboard.type('Better name\n');
    await page.getByRole('heading', { name: 'Better name' }).waitFor();

    const [download] = await Promise.all([page.waitForEvent('download'), choose('Export as Markdown')]);
    expect(download.suggestedFilename()).toBe('Better name.md');
    expect(readFileSync(await download.path(), 'utf8')).toContain('The reply.');

    await composer(page).fill('Never sent');
    await choose('Delete');
    await expectAccessible(page);
    await page.keyboard.press('Escape');
    expect(await hub.json(['ls'])).toHaveLength(1);
    await choose('Delete');
    await button(page.getByRole('dialog'), 'Delete').click();
    await page.getByText('Your hub is running').waitFor();
    expect(await hub.json(['ls'])).toEqual([]);
    expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain('Never sent');
  });
});

describe('the transcript', () => {
  test("an agent's HTML stays text, and its images and script links do nothing", async () => {
    const { page, agent } = await inTurn();
    agent.say(
      '<b id="raw">bold</b> ![chart](http://127.0.0.1:1/a.png) [run](javascript:void(0)) [docs](https://example.com/)\n\n',
    );
    agent.say('```js\nconst a = 1;\n```');
    const transcript = region(page, 'Transcript');
    await transcript.locator('.hljs-keyword').waitFor();
    expect(await transcript.textContent()).toContain('<b id="raw">bold</b> Image not loaded: chart run docs');
    expect(await transcript.locator('#raw, img').count()).toBe(0);
    expect(await transcript.locator('a').evaluateAll((links) => links.map(({ href }) => href))).toEqual([
      'https://example.com/',
    ]);
  });

  test('shortened output is fetched whole on request', async () => {
    const { page, agent } = await inTurn();
    agent.update('tool_call', {
      toolCallId: 'log',
      title: 'Print the log',
      status: 'completed',
      content: output(`First line\n\n${'filler\n'.repeat(20_000)}`),
    });
    await page.getByRole('button', { name: 'Print the log' }).click();
    await page.getByRole('button', { name: 'Show all of it' }).click();
    await eventually(async () => (await page.locator('.call').textContent()).match(/filler/g).length).toBe(20_000);
  });

  test('large outputs do not leave the screen empty, and scrolling up reaches the first prompt', async () => {
    const { page, agent } = await inTurn();
    for (let index = 0; index < 90; index++) {
      agent.update('tool_call', {
        toolCallId: `${index}`,
        title: `Call ${index}`,
        status: 'completed',
        content: output('x'.repeat(20_000)),
      });
      await page.getByText(`Call ${index}`, { exact: true }).waitFor({ state: 'attached' });
    }
    await page.reload();
    await page.getByText('Call 75').waitFor();
    await page.getByText('Call 89').hover();
    await eventually(async () => {
      await page.mouse.wheel(0, -600);
      return page.locator('.prompt .typed').allTextContents();
    }).toEqual(['Go']);
  });

  test('a long one opens at its tail, follows only from there, and is searched back to its start', async () => {
    const { hub, page, agent, turn } = await inTurn();
    agent.say('The aardvark came first.');
    for (let index = 0; index < 600; index++) {
      agent.update('tool_call', {
        toolCallId: `${index}`,
        title: `Call ${index}`,
        status: 'completed',
        content: output('x'.repeat(900)),
      });
    }
    await page.getByText('Call 599').waitFor();
    await page.reload();
    await page.getByText('Call 599').hover();
    await page.mouse.wheel(0, -1500);
    await button(page, 'Latest').waitFor();
    agent.say('The last word.');
    turn.end();
    await button(page, 'Send').waitFor();
    expect(await page.getByText('The last word.').count()).toBe(0);
    await button(page, 'Latest').click();
    await page.getByText('The last word.').waitFor();

    await page.reload();
    await button(page, 'Search').click();
    const client = await hub.client();
    await eventually(async () => (await client.request('_acphub/search', { query: 'aardvark' })).hits).toHaveLength(1);
    await page.getByRole('textbox', { name: 'Search' }).fill('aardvark');
    await page.locator('mark').waitFor();
    await expectAccessible(page);
    await page.keyboard.press('Enter');
    await eventually(() => page.locator('[data-sought]').textContent()).toBe('The aardvark came first.');
    await eventually(async () => Math.abs((await page.locator('[data-sought]').boundingBox()).y - 200)).toBeLessThan(
      150,
    );
  });

  test('a lost link stops every spinner, what was missed arrives after it, and a failure shows its cause', async () => {
    const { page, proxy, agent } = await overProxy();
    await send(page, 'Go');
    const turn = await agent.prompts.next();
    agent.update('plan', { entries: steps('in_progress') });
    await region(page, 'Checklist').locator('.turning').waitFor();

    proxy.refusing = true;
    proxy.cut();
    await page.getByText('The link to the hub is lost').waitFor();
    expect(await page.locator('.turning').count()).toBe(0);
    await expectAccessible(page);
    agent.say('Said meanwhile.');
    turn.fail({ code: -32603, message: 'The disk is full.' });
    proxy.refusing = false;
    await page.getByText('Said meanwhile.').waitFor();
    await region(page, 'Transcript').getByText('The disk is full.').waitFor();
    await eventually(() => page.locator('.banner, .turning').count()).toBe(0);
  });
});

test('an edit outlasts the start of its prompt, and signing out leaves no draft behind', async () => {
  const { page, turn, agent } = await inTurn();
  await send(page, 'Next');
  await button(page, 'Edit').click();
  const editor = page.getByRole('textbox', { name: 'Queued prompt' });
  await editor.fill('Next, and more');
  turn.end();
  await agent.prompts.next();
  await region(page, 'Transcript').getByText('Next', { exact: true }).waitFor();
  await page.getByText('has left the queue').waitFor();
  expect(await editor.inputValue()).toBe('Next, and more');

  const stored = () => page.evaluate(() => JSON.stringify(localStorage));
  await composer(page).fill('unsent');
  await eventually(stored).toContain('unsent');
  await button(page, 'Settings').click();
  await page.getByText('Sign out').click();
  await eventually(stored).not.toContain('unsent');
});
