import { describe, expect } from 'vitest';
import { button, eventually, ownerLink, region, withBrowser } from '../kit/browser.ts';
import { PHONE } from '../kit/chromium.mjs';
import { puppetSession } from '../kit/hub.ts';
import { begin, output } from '../kit/puppets.ts';
import { Inbox } from '../kit/waiting.ts';

const { open, test } = withBrowser();

const CALLS = 500;

/**
 * A page at the end of a long turn. The history that it asks for is held until the test lets it through, and then
 * arrives together with the events since.
 */
async function atTheTail(options) {
  const { hub, a, id, agent } = await puppetSession();
  await begin(a, id, agent);
  let calls = 0;
  function call() {
    const title = `Call ${calls++}`;
    agent.update('tool_call', { toolCallId: title, title, status: 'completed', content: output('x'.repeat(900)) });
    return title;
  }
  while (calls < CALLS) call();
  const written = await (await hub.client()).open(id);
  await written.view.until(({ entries }) => entries.at(-1)?.update?.title === `Call ${CALLS - 1}`);

  const [pages, heard] = [new Inbox(), new Inbox()];
  const page = await open(ownerLink(hub, id), options, (context) =>
    context.routeWebSocket(/./, (socket) => {
      const server = socket.connectToServer();
      const wanted = [];
      let held;
      socket.onMessage((message) => {
        if (message.includes('_acphub/page')) wanted.push(JSON.parse(message).id);
        server.send(message);
      });
      server.onMessage((message) => {
        if (wanted.includes(JSON.parse(message).id)) {
          held = [];
          pages.put(() => {
            for (const each of [...held, message]) socket.send(each);
            held = undefined;
          });
        } else if (held && message.includes('_acphub/events')) held.push(message);
        else socket.send(message);
        heard.put(message);
      });
    }),
  );
  await page.getByText(`Call ${CALLS - 1}`).waitFor();
  const transcript = region(page, 'Transcript');
  /** Resolves once a new call is on its way to the page. */
  function grow() {
    const title = call();
    return heard.until(() => heard.all.some((message) => message.includes(title)));
  }
  return { page, transcript, pages, grow };
}

/** The first row in view and how far down it is, once that has held for some frames. */
const placeIn = (transcript) =>
  transcript.evaluate(async (element) => {
    function look() {
      const { top } = element.getBoundingClientRect();
      const row = [...element.querySelectorAll('.row')].find((each) => each.getBoundingClientRect().top > top + 38);
      return { title: row?.textContent, y: row?.getBoundingClientRect().top };
    }
    let place = look();
    for (let still = 0; still < 10; ) {
      await new Promise(requestAnimationFrame);
      const now = look();
      still = now.title && now.title === place.title && now.y === place.y ? still + 1 : 0;
      place = now;
    }
    return place;
  });

const heightOf = (transcript) => transcript.evaluate(({ scrollHeight }) => scrollHeight);
const scrollTopOf = (transcript) => transcript.evaluate(({ scrollTop }) => scrollTop);

/** Each takes the reader to the top of what is loaded. */
const GESTURES = {
  async wheel(page, { x, y, width }) {
    await page.mouse.move(x + width / 2, y + 100);
    await page.mouse.wheel(0, -5000);
  },
  keyboard: (page) => region(page, 'Transcript').press('Home'),
  async scrollbar(page, { x, y, width, height }) {
    await page.mouse.move(x + width - 5, y + height - 40);
    await page.mouse.down();
    // In one move. The list's height changes as it measures the rows on the way, and Chromium discards a move that
    // coincides with such a change, which would leave the thumb behind the pointer for the rest of the drag.
    await page.mouse.move(x + width - 5, y);
    await page.mouse.up();
  },
  async touch(page, { x, y, width, height }) {
    const input = await page.context().newCDPSession(page);
    const touch = (type, ...touchPoints) => input.send('Input.dispatchTouchEvent', { type, touchPoints });
    const at = (share) => ({ x: x + width / 2, y: y + height * share });
    async function swipe() {
      await touch('touchStart', at(0.1));
      for (const share of [0.3, 0.5, 0.7, 0.9]) await touch('touchMove', at(share));
      await touch('touchEnd');
      return scrollTopOf(region(page, 'Transcript'));
    }
    await eventually(swipe).toBe(0);
  },
};

describe('scrolling back', () => {
  test.each(Object.keys(GESTURES))('by %s loads a page and keeps the place, while the agent writes on', async (way) => {
    const { page, transcript, pages, grow } = await atTheTail(way === 'touch' ? PHONE : {});
    await placeIn(transcript);
    await GESTURES[way](page, await transcript.boundingBox());
    await eventually(() => scrollTopOf(transcript)).toBe(0);
    const letThrough = await pages.next();
    const [before, height] = [await placeIn(transcript), await heightOf(transcript)];

    for (let count = 0; count < 3; count++) await grow();
    letThrough();
    await eventually(() => heightOf(transcript)).toBeGreaterThan(height * 2);
    const after = await placeIn(transcript);
    expect(after.title).toBe(before.title);
    expect(Math.abs(after.y - before.y)).toBeLessThan(2);
    expect(await button(page, 'Latest').isVisible()).toBe(true);
    expect(pages.all).toHaveLength(1);
  });

  test('is undone by End, after which the agent is followed again', async () => {
    const { page, transcript, grow } = await atTheTail();
    await transcript.press('PageUp');
    await button(page, 'Latest').waitFor();
    await placeIn(transcript);
    await transcript.press('End');
    for (let count = 0; count < 40; count++) await grow();
    await page.getByText(`Call ${CALLS + 39}`).waitFor();
  });

  test('keeps the place when the reader is still moving as the page is drawn', async () => {
    const { page, transcript, pages } = await atTheTail();
    await GESTURES.wheel(page, await transcript.boundingBox());
    const letThrough = await pages.next();
    const before = await placeIn(transcript);

    // On a slow device, a scroll in every frame interrupts whatever rendering can be interrupted.
    await (await page.context().newCDPSession(page)).send('Emulation.setCPUThrottlingRate', { rate: 6 });
    const trembling = transcript.evaluate(async (element) => {
      const height = element.scrollHeight;
      while (element.scrollHeight < height * 2) {
        if (element.scrollTop < 2) element.scrollTop = 1 - element.scrollTop;
        await new Promise(requestAnimationFrame);
      }
    });
    await eventually(() => scrollTopOf(transcript)).toBe(1);
    letThrough();
    await trembling;
    expect((await placeIn(transcript)).title).toBe(before.title);
  });
});
