// What happens on the page when things change under a person, or two people act at once.
import { join } from 'node:path';
import { initialState, summarize } from '@acphub/protocol';
import { describe, expect } from 'vitest';
import { button, composer, eventually, newTab, ownerLink, region, send, withBrowser } from '../kit/browser.ts';
import { DESKTOP } from '../kit/chromium.mjs';
import { bareGateway } from '../kit/gateway.ts';
import { puppetSession } from '../kit/hub.ts';
import { begin, question, steps } from '../kit/puppets.ts';
import { repository } from '../kit/scratch.ts';
import { Inbox } from '../kit/waiting.ts';

const { open, test } = withBrowser();

/** The owner's page and an approver's, on a session in a turn. */
async function twoPeople() {
  const rig = await puppetSession();
  const { hub, a, id, agent } = rig;
  const turn = await begin(a, id, agent);
  const guest = await hub.invite('approver', id);
  const [first, second] = await Promise.all([open(ownerLink(hub, id)), open(guest.url)]);
  return { ...rig, turn, first, second, guest };
}

/** The owner's page on a session in a turn. Its requests for `method` wait until the test calls what `held` gives. */
async function holding(method) {
  const rig = await puppetSession();
  await begin(rig.a, rig.id, rig.agent);
  const held = new Inbox();
  const page = await open(ownerLink(rig.hub, rig.id), {}, (context) =>
    context.routeWebSocket(/./, (socket) => {
      const server = socket.connectToServer();
      socket.onMessage((message) => {
        if (JSON.parse(message).method === method) held.put(() => server.send(message));
        else server.send(message);
      });
    }),
  );
  return { ...rig, page, held };
}

/** Waits until the control takes presses, and gives a way to press where it is now. */
async function aimAt(page, control) {
  await control.click({ trial: true });
  const { x, y, width, height } = await control.boundingBox();
  return (options) => page.mouse.click(x + width / 2, y + height / 2, options);
}

describe('answers', () => {
  test('a press that was meant for a request which another has just answered does not approve the next', async () => {
    const { agent, first, second } = await twoPeople();
    const answers = [agent.ask('Run one')];
    const press = await aimAt(second, button(second, 'Yes'));
    // The page's clock stands still from here, so that the press comes as soon after as it would.
    await second.clock.install();
    await second.clock.pauseAt(Date.now() + 1000);
    await button(first, 'Yes').click();
    await answers[0];
    answers.push(agent.ask('Run two'));
    await eventually(async () => {
      await second.clock.runFor(20);
      return region(second, 'Permission request').getByText('Run two').count();
    }).toBe(1);
    await press();
    await second.getByText('only just appeared or moved').waitFor();
    await button(first, 'No').click();
    expect(await Promise.all(answers)).toEqual(['yes', 'no']);
  });

  test('whoever answers second is told so, though the request has gone from the page', async () => {
    const { hub, id, agent, page, held } = await holding('_acphub/answer');
    const other = await open((await hub.invite('approver', id)).url);
    agent.ask();
    await button(page, 'Say why not…').click();
    await page.getByLabel('What should it do instead?').fill('Not that');
    await button(page, 'Reject and tell it').click();
    const release = await held.next();
    await button(other, 'Yes').click();
    await region(page, 'Permission request').waitFor({ state: 'detached' });
    release();
    await page.locator('.toast[data-severity=warning]', { hasText: 'no longer open' }).waitFor();
  });

  test('a double click withdraws one prompt', async () => {
    const { hub, id, first } = await twoPeople();
    for (const words of ['one', 'two', 'three']) await hub.json(['send', id, words]);
    await region(first, 'Queue').getByText('three').waitFor();
    const withdraw = await aimAt(first, button(first, 'Withdraw').last());
    await withdraw({ clickCount: 2, delay: 100 });
    await send(first, 'four');
    await eventually(() => region(first, 'Queue').locator('.clip').allTextContents()).toEqual(['one', 'two', 'four']);
  });

  test('two people who approve a plan that has no request behind it start one turn', async () => {
    const { hub, id, agent, turn, first } = await twoPeople();
    agent.update('plan_update', { plan: { type: 'markdown', planId: 'plan', content: '# Plan' } });
    turn.end();
    await button(first, 'Approve').waitFor();
    const client = await hub.client();
    const { lastTurn } = (await client.request('_acphub/state', { sessionId: id })).state;
    await button(first, 'Approve').click();
    await agent.prompts.next();
    const late = { sessionId: id, prompt: [{ type: 'text', text: 'Approved' }], afterTurn: lastTurn.id };
    await expect(client.request('_acphub/send', late)).rejects.toThrow('Someone else has replied');
  });

  test('a form sends what it shows, and whoever was still filling it in is told', async () => {
    const { agent, first, second } = await twoPeople();
    const answer = question(agent, {
      q: { type: 'string', enum: ['red', 'blue'] },
      q_other: { type: 'string', title: 'Other' },
    });
    await button(first, 'Answer').click();
    await first.getByText('Choose or write an answer').waitFor();
    await second.getByLabel('Other').fill('half a thought');
    await first.getByLabel('red').check();
    await first.getByLabel('Other').fill('green');
    await button(first, 'Answer').click();
    expect((await answer).content).toEqual({ q_other: 'green' });
    await second.getByText('Your answer was not sent').waitFor();

    const withDefaults = question(agent, {
      size: { type: 'integer', default: 3 },
      sure: { type: 'boolean', default: true },
    });
    await first.getByLabel('size').waitFor();
    await button(first, 'Answer').click();
    expect((await withDefaults).content).toEqual({ size: 3, sure: true });
  });

  test('a rejected call says so, and its message is the next prompt of an agent that cannot be steered', async () => {
    const { agent, turn, first } = await twoPeople();
    const answer = agent.ask();
    await button(first, 'Say why not…').click();
    await first.getByLabel('What should it do instead?').fill('Try the other one');
    await button(first, 'Reject and tell it').click();
    await first.locator('.tag', { hasText: 'Rejected' }).waitFor();
    turn.end();
    expect([await answer, (await agent.prompts.next()).text]).toEqual(['no', 'Try the other one']);
    expect(await composer(first).inputValue()).toBe('');
  });

  test('the words of a rejection survive a reload, and go to the prompt box if another answers first', async () => {
    const { agent, first, second } = await twoPeople();
    const answer = agent.ask();
    await composer(second).fill('A draft');
    await button(second, 'Say why not…').click();
    await second.getByLabel('What should it do instead?').fill('Not that file');
    await second.reload();
    expect(await second.getByLabel('What should it do instead?').inputValue()).toBe('Not that file');
    await button(first, 'Yes').click();
    expect(await answer).toBe('yes');
    await eventually(() => composer(second).inputValue()).toBe('A draft\n\nNot that file');
  });
});

test.each([
  ['a long diff on the overview', DESKTOP.viewport, false, 'diff'],
  ['a long diff on a short phone', { width: 390, height: 400 }, true, 'diff'],
  ['two questions', { width: 1280, height: 800 }, true, 'questions'],
])('with %s, the request and its buttons can both be reached', async (_, viewport, inSession, kind) => {
  const { hub, a, id, agent } = await puppetSession();
  await begin(a, id, agent);
  agent.update('plan', { entries: steps('completed', 'in_progress', 'pending', 'pending') });
  const newText = Array.from({ length: 1500 }, (_, line) => `line ${line}\n`).join('');
  const choices = { type: 'string', enum: ['one', 'two', 'three', 'four'] };
  if (kind === 'diff') agent.ask('Write', { content: [{ type: 'diff', path: '/a.txt', newText }] });
  else question(agent, { a: choices, a_other: { type: 'string' }, b: choices, b_other: { type: 'string' } });
  const page = await open(ownerLink(hub, inSession ? id : undefined), { viewport });
  const [answer, last] =
    kind === 'diff'
      ? [button(page, 'Yes'), page.getByText('line 1499')]
      : [button(page, 'Answer'), page.getByLabel('b_other')];
  const isOnTop = (target) =>
    target.evaluate((element) => {
      const { x, y, width, height } = element.getBoundingClientRect();
      return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    });
  await eventually(() => isOnTop(answer)).toBe(true);
  await last.evaluate((element) => element.scrollIntoView({ block: 'center' }));
  expect([await isOnTop(last), await isOnTop(answer)]).toEqual([true, true]);
});

describe('the queue', () => {
  test("Stop ends another's turn and holds the prompt; Resume runs it, and Retry goes on after a failure", async () => {
    const { agent, turn, second: page } = await twoPeople();
    agent.update('tool_call', { toolCallId: 'call', title: 'Build', status: 'in_progress' });
    await send(page, 'Mine');
    await region(page, 'Queue').waitFor();
    await button(page, 'Stop').click();
    expect((await turn.response).stopReason).toBe('cancelled');
    await page.locator('.tag', { hasText: 'Stopped' }).waitFor();
    await button(page, 'Resume').click();
    (await agent.prompts.next()).fail({ code: -32603, message: 'Broken' });
    await button(page, 'Retry').click();
    expect((await agent.prompts.next()).text).toContain('Go on');
  });

  test('a prompt whose turn comes while it is being edited says so, and keeps the text', async () => {
    const { agent, turn, first: page } = await twoPeople();
    await send(page, 'Old');
    await button(page, 'Edit').click();
    await page.getByLabel('Queued prompt').fill('New');
    turn.end();
    await page.getByText('has left the queue without your changes').waitFor();
    await button(page, 'Send as a new prompt').click();
    (await agent.prompts.next()).end();
    expect((await agent.prompts.next()).text).toBe('New');
  });
});

test('a refusal that comes after its dialog was closed is still shown', async () => {
  const { hub, page, held } = await holding('_acphub/relocate');
  await button(page, 'Session actions').click();
  await button(page, 'Its folder has moved').click();
  await page.getByLabel('Folder', { exact: true }).fill(join(hub.cwd, 'nowhere'));
  await button(page, 'Use this folder').click();
  const release = await held.next();
  await button(page, 'Close').click();
  release();
  await page.locator('.toast[data-severity=error]').waitFor();
});

test('the overview says until when a session is limited and what quota is left, and filters by maker', async () => {
  const { url, token, directory } = await bareGateway({ dashboard: join(repository, 'dist/dashboard') });
  const until = Date.now() + 3_600_000;
  const put = (id, change) =>
    directory.put({
      ...summarize({ id, agent: 'codex', cwd: '/', createdAt: 1, createdBy: { id, name: id } }, initialState),
      name: `Of ${id}`,
      listed: true,
      ...change,
    });
  await put('ann', { status: 'failed', limited: { until, retries: true } });
  await put('bob', { limits: [{ name: 'week', usedPercent: 40, resetsAt: until, reached: false }] });
  const page = await open(`${url}/#token=${token}`);
  await page.getByText(/^Limited until .*, and goes on then$/).waitFor();
  await region(page, 'Quotas').getByText('Codex, week: 60% left').waitFor();
  await page.getByLabel('Filter by maker').selectOption('bob');
  await eventually(() => page.getByRole('heading', { level: 3 }).allTextContents()).toEqual(['Of bob']);
});

describe('links', () => {
  test('signing out takes every tab out, for good', async () => {
    const { hub, first } = await twoPeople();
    await composer(first).waitFor();
    const tab = await newTab(first, hub.url);
    await button(tab, 'Settings').click();
    await button(tab, 'Sign out').click();
    for (const page of [first, tab]) {
      await page.getByText('Sign in to acphub').waitFor();
      await page.reload();
      await page.getByText('Sign in to acphub').waitFor();
    }
  });

  test('each link of a guest works in a new tab, with its own role', async () => {
    const { hub, a, id, second } = await twoPeople();
    await composer(second).waitFor();
    const other = await a.create();
    for (const { url } of [await hub.invite('viewer', other), await hub.invite('viewer')])
      await button(await newTab(second, url), 'Settings')
        .first()
        .waitFor({ state: 'attached' });
    await composer(await newTab(second, `${hub.url}/sessions/${id}`)).waitFor();
    await (await newTab(second, `${hub.url}/sessions/${other}`)).getByText('You are watching as a viewer').waitFor();
  });

  test('an expired link says so, to its guest and in the share dialog', async () => {
    const { hub, id, first } = await twoPeople();
    const brief = await hub.invite('viewer', id, { expiresInSeconds: 1 });
    await eventually(() => Date.now()).toBeGreaterThan(brief.invitation.expiresAt);
    await (await open(brief.url)).getByText('A guest needs a new link').waitFor();
    await button(first, 'Share').click();
    await first.getByText(/· expired /).waitFor();
  });

  test('a guest whose session is deleted is told that', async () => {
    const { hub, id, second } = await twoPeople();
    await composer(second).waitFor();
    await hub.json(['rm', id]);
    await second.getByText('The session that this link was for has been deleted').waitFor();
  });

  test("a revoked guest's draft is not shown to the next person there", async () => {
    const { hub, id, second: page, guest } = await twoPeople();
    await composer(page).fill('A private thought');
    await hub.json(['share', 'revoke', guest.invitation.id]);
    await page.getByText('Sign in to acphub').waitFor();
    expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain('private thought');
    await page.goto(ownerLink(hub, id));
    expect(await composer(page).inputValue()).toBe('');
  });
});
