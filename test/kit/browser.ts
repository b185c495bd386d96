import axe from 'axe-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { DESKTOP, hasChromiumFor, launchChromium } from './chromium.mjs';

const PATIENCE_MS = 45_000;

/** Gives a test file one browser. Each `open` is another person's: it shares no storage with the rest. */
export function withBrowser() {
  const available = hasChromiumFor("the dashboard's tests");
  let browser;
  beforeAll(async () => {
    if (available) browser = await launchChromium({ ignoreDefaultArgs: ['--hide-scrollbars'] });
  });
  afterAll(() => browser?.close());

  /** The test fails if the page throws, breaks its content security policy or asks another host for anything. */
  async function open(url, options = {}, prepare = undefined) {
    const context = await browser.newContext({ ...DESKTOP, reducedMotion: 'reduce', ...options });
    const faults = [];
    context.setDefaultTimeout(PATIENCE_MS);
    context.on('weberror', (failure) => faults.push(failure.error().message));
    context.on('console', (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));
    context.on(
      'request',
      (request) => new URL(request.url()).origin === new URL(url).origin || faults.push(request.url()),
    );
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    await prepare?.(context);
    const page = await context.newPage();
    await page.goto(url);
    return page;
  }
  return { open, test: test.skipIf(!available) };
}

export const ownerLink = (hub, sessionId) =>
  `${hub.url}/${sessionId ? `sessions/${sessionId}` : ''}#token=${hub.token}`;

/** Another tab of the same browser. */
export async function newTab(page, url) {
  const tab = await page.context().newPage();
  await tab.goto(url);
  return tab;
}

/** An expectation that is checked again until it holds. */
export const eventually = (read) => expect.poll(read, { timeout: PATIENCE_MS });

export const button = (within, name) => within.getByRole('button', { name, exact: true });
export const region = (within, name) => within.getByRole('region', { name, exact: true });
export const composer = (page) => page.getByRole('textbox', { name: 'Prompt', exact: true });

/** Resolves once the hub has the prompt. */
export async function send(page, words, key = 'Enter') {
  await composer(page).fill(words);
  // A key does nothing while the link is down or the last prompt is on its way.
  await eventually(() => button(page, 'Send').or(button(page, 'Queue')).isEnabled()).toBe(true);
  await composer(page).press(key);
  await eventually(() => composer(page).inputValue()).toBe('');
}

/** The pinned checklist as a screen reader has it, such as "Done: Parse". */
export const stepsOn = (page) =>
  region(page, 'Checklist')
    .locator('.steps > li')
    .evaluateAll((items) =>
      items.map(
        (item) => `${item.querySelector('[role=img]').ariaLabel}: ${item.querySelector('.step-words').textContent}`,
      ),
    );

/** axe-core finds nothing serious, in either theme. */
export async function expectAccessible(page) {
  await page.evaluate(axe.source);
  for (const colorScheme of ['dark', 'light']) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(async () => {
      const fading = document.getAnimations().filter((animation) => animation instanceof CSSTransition);
      await Promise.allSettled(fading.map(({ finished }) => finished));
      return window.axe.run({ preload: false });
    });
    const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
    expect(
      serious.flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`)),
    ).toEqual([]);
  }
}
