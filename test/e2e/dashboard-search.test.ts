import { describe, expect } from 'vitest';
import { button, eventually, expectAccessible, ownerLink, region, send, withBrowser } from '../kit/browser.ts';
import { PHONE } from '../kit/chromium.mjs';
import { puppetSession } from '../kit/hub.ts';
import { proxyTo } from '../kit/proxy.ts';
import { begin } from '../kit/puppets.ts';
import { Inbox } from '../kit/waiting.ts';

const { open, test } = withBrowser();

const field = (page) => page.getByRole('textbox', { name: 'Search' });
const hitsOn = (page) => page.locator('.results a:has(mark)');
const lines = (count, line) => Array.from({ length: count }, (_, index) => line(index));
const prose = (count) =>
  lines(count, (index) => `Paragraph ${index}. ${'The other words go on. '.repeat(12)}\n\n`).join('');
const printed = (count) => lines(count, (index) => `line ${index} of what was printed\n`).join('');
const verbatim = (text) => [
  { type: 'content', content: { type: 'text', text }, _meta: { acphub: { verbatim: true } } },
];

/** The marked words that a reader can see: not scrolled away, clipped or covered. */
const seenMarks = (page) =>
  page.evaluate(async () => {
    for (let frames = 0; frames < 3; frames++) await new Promise(requestAnimationFrame);
    return [...(CSS.highlights.get('sought') ?? [])]
      .filter((range) => {
        const { x, y, width, height } = range.getBoundingClientRect();
        return document.elementFromPoint(x + width / 2, y + height / 2)?.contains(range.startContainer);
      })
      .map(String);
  });

async function pick(page, words) {
  await button(page, 'Search').click();
  await field(page).fill(words);
  await field(page).press('Enter');
  await field(page).waitFor({ state: 'detached' });
}

/** A session with a turn for each of `plays`. */
async function sessionOf(...plays) {
  const session = await puppetSession();
  for (const [index, play] of plays.entries()) {
    const turn = await begin(session.a, session.id, session.agent, `Turn ${index + 1}`);
    await play(session.agent, session);
    turn.end();
    await turn.response;
  }
  return session;
}

const says = (words) => (agent) => agent.say(words);
const threeTurns = () =>
  sessionOf(
    says('Hello.'),
    says(`${prose(60)}Mind the **aard**vark, a rare pangolin.\n\n${prose(60)}`),
    says('Goodbye.'),
  );

describe('a hit', () => {
  test('opens at its words inside a long reply, from the overview, on a second pick and after a reload', async () => {
    const { hub } = await threeTurns();
    const page = await open(ownerLink(hub));
    await pick(page, 'rare pangolin');
    await eventually(() => seenMarks(page)).toEqual(['rare', 'pangolin']);
    await button(page, 'Latest').click();
    await page.getByText('Goodbye.').waitFor();
    await eventually(() => seenMarks(page)).toEqual([]);
    await pick(page, 'rare pangolin');
    await eventually(() => seenMarks(page)).toEqual(['rare', 'pangolin']);
    await page.reload();
    await eventually(() => seenMarks(page)).toEqual(['rare', 'pangolin']);
    await pick(page, 'the pangolin');
    await eventually(() => seenMarks(page)).toEqual(expect.arrayContaining(['the', 'pangolin']));
  });

  test('opens folded output and thoughts at the words, even if they were closed or shortened', async () => {
    const { hub, id } = await sessionOf(
      async (agent, { a }) => {
        agent.update('agent_thought_chunk', {
          content: { type: 'text', text: `${prose(40)}A quokka?\n\n${prose(9)}` },
        });
        for (const name of ['first', 'second']) {
          const content = verbatim(`${printed(200)}${name} narwhal\n${printed(200)}`);
          agent.update('tool_call', {
            toolCallId: name,
            title: `Read ${name}`,
            kind: 'read',
            status: 'completed',
            content,
          });
        }
        agent.update('tool_call', { toolCallId: 'long', title: 'Build', kind: 'execute', status: 'in_progress' });
        agent.say(prose(1200));
        agent.say('Begun.');
        await a.sees('Begun.');
        let text = '';
        for (const more of ['start\n', 'an ocelot\n', printed(1500), printed(1500), printed(1500)]) {
          text += more;
          agent.update('tool_call_update', { toolCallId: 'long', content: verbatim(text) });
        }
        agent.update('tool_call_update', { toolCallId: 'long', status: 'completed' });
      },
      says(prose(20)),
    );
    const page = await open(ownerLink(hub, id));
    await pick(page, 'ocelot');
    await eventually(() => seenMarks(page)).toEqual(['ocelot']);
    await pick(page, '"second narwhal"');
    await eventually(() => seenMarks(page)).toEqual(['second narwhal']);
    await page.getByRole('button', { name: /^Explored/ }).click();
    await eventually(() => seenMarks(page)).toEqual([]);
    await pick(page, '"second narwhal"');
    await eventually(() => seenMarks(page)).toEqual(['second narwhal']);
    await pick(page, 'quokka');
    await eventually(() => seenMarks(page)).toEqual(['quokka']);
  });

  test('in a step shows the checklist that has since been replaced', async () => {
    const lists = (content) => (agent) => {
      agent.say(prose(30));
      agent.update('plan', { entries: [{ content, status: 'in_progress', priority: 'medium' }] });
    };
    const { hub, id } = await sessionOf(lists('Feed the walrus'), lists('Go home'));
    const page = await open(ownerLink(hub, id));
    await pick(page, 'walrus');
    await eventually(() => seenMarks(page)).toEqual(['walrus']);
    expect(await page.locator('[data-sought] .step-words').allTextContents()).toEqual(['Feed the walrus']);
    await expectAccessible(page);
  });
});

describe('the search dialog', () => {
  test('leads to every hit of a session that has many', async () => {
    const { hub } = await sessionOf((agent) => {
      for (const title of lines(40, (index) => `walrus ${index}`))
        agent.update('tool_call', { toolCallId: title, title });
    });
    const page = await open(ownerLink(hub));
    await button(page, 'Search').click();
    await field(page).fill('walrus');
    await eventually(() => hitsOn(page).count()).toBe(5);
    await button(page, 'More in Turn 1').click();
    await eventually(() => hitsOn(page).count()).toBe(30);
    await expectAccessible(page);
    await button(page, 'More matches').click();
    await eventually(() => hitsOn(page).locator('> span').allTextContents()).toEqual(
      lines(40, (index) => `walrus ${39 - index}`),
    );
    expect(await button(page, 'More matches').count()).toBe(0);
    await button(page, 'Only in Turn 1').click();
    await eventually(() => hitsOn(page).count()).toBe(5);
  });

  test('says that it is offline, still finds names, and searches once the link is back', async () => {
    const { hub, id } = await sessionOf(says('A walrus.'));
    const proxy = await proxyTo(hub);
    const page = await open(`${proxy.url}/sessions/${id}#token=${hub.token}`);
    await page.getByRole('link', { name: 'Turn 1' }).waitFor();
    await button(page, 'Search').click();
    proxy.refusing = true;
    proxy.cut();
    await page.getByText('Conversations will be searched as soon as it is back').waitFor();
    await field(page).fill('turn');
    await page.getByRole('dialog').getByRole('link', { name: 'Turn 1' }).waitFor();
    await field(page).fill('walrus');
    await field(page).press('Enter');
    proxy.refusing = false;
    await hitsOn(page).waitFor();
    expect(page.url()).not.toContain('?');
  });

  test('opens the first hit for an Enter that comes before the answer', async () => {
    const { hub, id } = await sessionOf(says('A walrus.'));
    const gate = new Inbox();
    const page = await open(ownerLink(hub, id), {}, (context) =>
      context.routeWebSocket(/./, (socket) => {
        const server = socket.connectToServer();
        socket.onMessage(async (message) => {
          if (message.includes('_acphub/search')) await gate.until(() => gate.all.length > 0);
          server.send(message);
        });
      }),
    );
    await button(page, 'Search').click();
    await field(page).pressSequentially('walrus');
    await field(page).press('Enter');
    gate.put('open');
    await eventually(() => seenMarks(page)).toEqual(['walrus']);
  });

  test('is within reach of a guest on a phone', async () => {
    const { hub, id } = await threeTurns();
    const { token } = await hub.invite('viewer', id);
    const page = await open(`${hub.url}/sessions/${id}#token=${token}`, PHONE);
    await button(page, 'Search').tap();
    await field(page).fill('pangolin');
    await hitsOn(page).tap();
    await eventually(() => seenMarks(page)).toEqual(['pangolin']);
  });
});

test("sending goes to the end, but another's prompt and the turn of a queued one do not", async () => {
  const { hub, a, id, agent } = await threeTurns();
  const page = await open(ownerLink(hub, id));
  const transcript = region(page, 'Transcript');
  const gap = () => transcript.evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight);
  async function scrollUp() {
    await transcript.hover();
    await page.mouse.wheel(0, -3000);
    await eventually(gap).toBeGreaterThan(2000);
  }
  await page.getByText('Goodbye.').waitFor();
  await scrollUp();
  await send(page, 'Mine');
  const mine = await agent.prompts.next();
  agent.say('An answer.');
  await transcript.getByText('An answer.').waitFor();
  await eventually(gap).toBeLessThan(2);

  await pick(page, 'pangolin');
  await eventually(() => seenMarks(page)).toEqual(['pangolin']);
  await send(page, 'Queued');
  await eventually(gap).toBeLessThan(2);

  await scrollUp();
  a.prompt(id, 'Theirs').catch(() => {});
  await region(page, 'Queue').getByText('Theirs').waitFor();
  mine.end();
  await region(page, 'Queue').getByText('Queued', { exact: true }).waitFor({ state: 'detached' });
  expect(await gap()).toBeGreaterThan(2000);
});
