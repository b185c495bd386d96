// Files, pastes and input methods: each does what was meant, or says why not.
import { describe, expect } from 'vitest';
import { button, composer, eventually, ownerLink, send, withBrowser } from '../kit/browser.ts';
import { puppetSession } from '../kit/hub.ts';
import { question, TAKES_IMAGES } from '../kit/puppets.ts';
import { PIXEL } from '../kit/real-agents.ts';

const { open, test } = withBrowser();

async function onSession(options = {}) {
  const rig = await puppetSession(TAKES_IMAGES);
  const page = await open(ownerLink(rig.hub, rig.id), options);
  await composer(page).waitFor();
  return { ...rig, page };
}

const PNG = Buffer.from(PIXEL.data, 'base64');
const thumbnails = (page) => eventually(() => page.locator('.thumbnails img').count());

/** Resolves to whether the page kept the browser from opening the file, for the drag and for the drop. */
const drop = (target, name) =>
  target.evaluate(
    (element, [name, bytes]) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([new Uint8Array(bytes)], name, { type: 'image/png' }));
      return ['dragover', 'drop'].map(
        (type) => !element.dispatchEvent(new DragEvent(type, { dataTransfer, bubbles: true, cancelable: true })),
      );
    },
    [name, [...PNG]],
  );

describe('attaching', () => {
  test('of several files, the images go with their true types, and each other one is named', async () => {
    const { page, agent } = await onSession();
    const files = [
      ['empty.png', 'image/png', ''],
      ['fake.png', 'image/png', 'Not an image'],
      ['cut.png', 'image/png', PNG.subarray(0, 20)],
      ['good.png', 'image/png', PNG],
      ['notes.txt', 'text/plain', 'Words'],
      ['misnamed.jpg', 'image/jpeg', PNG],
    ].map(([name, mimeType, bytes]) => ({ name, mimeType, buffer: Buffer.from(bytes) }));
    await page.locator('input[type=file]').setInputFiles(files);
    expect(await page.getByText('Not attached').textContent()).toMatch(
      /empty.png is empty.* fake.png is not a PNG.* cut.png is damaged.* notes.txt is not a PNG/,
    );
    await send(page, 'Look');
    expect((await agent.prompts.next()).params.prompt.slice(1)).toEqual([PIXEL, PIXEL]);
  });

  test('a paste of text and an image keeps both', async () => {
    const { page } = await onSession({ permissions: ['clipboard-read', 'clipboard-write'] });
    await composer(page).fill('See ');
    await page.evaluate(async () => {
      const canvas = new OffscreenCanvas(2, 2);
      canvas.getContext('2d').fillRect(0, 0, 1, 1);
      const item = { 'text/plain': 'this table', 'image/png': await canvas.convertToBlob() };
      await navigator.clipboard.write([new ClipboardItem(item)]);
    });
    await composer(page).press('ControlOrMeta+v');
    await thumbnails(page).toBe(1);
    expect(await composer(page).inputValue()).toBe('See this table');
  });

  test('a drop anywhere on a session is attached once, and one elsewhere is named as refused', async () => {
    const { hub, page } = await onSession();
    for (const target of [page.locator('main'), composer(page)])
      expect(await drop(target, 'a.png')).toEqual([true, true]);
    await thumbnails(page).toBe(2);
    expect(await page.getByText('Not attached').count()).toBe(0);
    await page.goto(hub.url);
    expect(await drop(page.locator('main.board'), 'stray.png')).toEqual([true, true]);
    await page.getByText('Not attached: stray.png').waitFor();
  });
});

test("the key that ends a composition, in Safari's order, acts in no field", async () => {
  const { page, agent } = await onSession();
  const devtools = await page.context().newCDPSession(page);
  /** The composition ends first, and then its key arrives, marked only by its code. */
  async function compose(field, text, key = 'Enter') {
    await field.focus();
    await devtools.send('Input.imeSetComposition', { text, selectionStart: 0, selectionEnd: 0 });
    await devtools.send('Input.insertText', { text });
    const press = { key, code: key, windowsVirtualKeyCode: 229 };
    await devtools.send('Input.dispatchKeyEvent', { type: 'keyDown', text: key === 'Enter' ? '\r' : '', ...press });
    await devtools.send('Input.dispatchKeyEvent', { type: 'keyUp', ...press });
  }

  await compose(composer(page), '日本');
  await compose(composer(page), '語', 'Escape');
  await page.keyboard.type('!\n');
  expect((await agent.prompts.next()).text).toBe('日本語!');

  const answer = question(agent, { city: { type: 'string' } });
  await compose(page.getByLabel('city'), '東京');
  await page.keyboard.type('!\n');
  expect((await answer).content).toEqual({ city: '東京!' });

  await button(page, 'Session actions').click();
  await button(page, 'Rename').click();
  const name = page.getByRole('dialog').getByRole('textbox');
  await name.fill('');
  await compose(name, '名前');
  await page.keyboard.type('!\n');
  await page.getByRole('heading', { name: '名前!' }).waitFor();

  await button(page, 'Search').click();
  const search = page.getByRole('dialog').getByLabel('Search', { exact: true }).and(page.locator('input'));
  await compose(search, '名前');
  expect(await search.inputValue()).toBe('名前');
});
