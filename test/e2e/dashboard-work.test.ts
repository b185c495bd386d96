// Reviewing, undoing and landing through the page.
import { existsSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import {
  button,
  composer,
  eventually,
  expectAccessible,
  ownerLink,
  region,
  send,
  withBrowser,
} from '../kit/browser.ts';
import { PHONE } from '../kit/chromium.mjs';
import { puppetHub, TestHub } from '../kit/hub.ts';
import { addClaude, addCodex, bash, exec, lastRequest, PIXEL, shell, tool } from '../kit/real-agents.ts';
import { projectRepository, read, writeFiles } from '../kit/repository.ts';
import { gate } from '../kit/waiting.ts';

const { open, test } = withBrowser();

const link = (within, name) => within.getByRole('link', { name });
const dialog = (page) => page.getByRole('dialog');
const linesOn = (page) =>
  region(page, 'Diffs')
    .locator('.cell')
    .evaluateAll((cells) => cells.map((cell) => `${cell.dataset.sign}${cell.querySelector('pre')?.textContent ?? ''}`));

async function fromMenu(page, item) {
  await button(page, 'Session actions').click();
  await button(page.locator('.menu'), item).click();
}

test('three real sessions in three worktrees: a step is reviewed, a turn undone, and all three land, one through a conflict', {
  timeout: 240_000,
}, async () => {
  const hub = new TestHub();
  const [claude, codex] = [await addClaude(hub), await addCodex(hub)];
  const git = projectRepository(hub, { 'cart.js': 'const total = 0;\n', 'README.md': '# Shop\n' });
  await hub.start();
  const start = (name, agent, mode) =>
    hub.json(['new', '--worktree', '--name', name, '--agent', agent, '--mode', mode]);
  const [cart, docs, rival] = [
    await start('cart', 'claude', 'acceptEdits'),
    await start('docs', 'claude', 'acceptEdits'),
    await start('rival', 'codex', 'auto'),
  ];
  const turn = (name, words) => hub.json(['send', name, '--wait', '--on-ask', 'allow', words]);

  // A real model takes a while to reply. This one waits for the step's snapshot instead.
  const snapshotted = (reply) => async () => {
    await hub.json(['diff', 'cart']);
    return reply;
  };
  const mark = (taskId, status) => tool('TaskUpdate', { taskId, status });
  claude.plays(
    ['Fix the total', 'Add a test'].map((subject) => tool('TaskCreate', { subject, description: subject })),
    mark('1', 'in_progress'),
    snapshotted(bash('echo "const total = 1;" > cart.js')),
    [mark('1', 'completed'), mark('2', 'in_progress')],
    snapshotted(bash('echo "test(total);" > cart.test.js')),
    mark('2', 'completed'),
  );
  codex.plays(
    exec(
      'apply_patch',
      '*** Begin Patch\n*** Update File: cart.js\n@@\n-const total = 0;\n+const total = 9;\n*** End Patch',
    ),
  );
  await Promise.all([turn('cart', 'Fix the cart'), turn('rival', 'Count from nine')]);
  for (const command of ['echo Welcome >> README.md', 'rm README.md']) {
    claude.plays(bash(command));
    await turn('docs', command);
  }

  const page = await open(ownerLink(hub));
  await eventually(() => page.getByRole('article', { name: 'cart' }).locator('.line-counts').textContent()).toBe(
    '+2 −1',
  );
  await link(page, 'cart').click();
  await link(region(page, 'Checklist'), 'Changes of step 1').click();
  await eventually(() => linesOn(page)).toEqual(['-const total = 0;', '+const total = 1;']);
  await button(page, 'Comment on line 1').click();
  await page.keyboard.type('Make it two.');
  await expectAccessible(page);
  const file_path = join(cart.cwd, 'cart.js');
  claude.plays(tool('Read', { file_path }), tool('Write', { file_path, content: 'const total = 2;\n' }));
  await button(page, 'Send to the agent').click();
  await eventually(() => read(cart.cwd, 'cart.js')).toBe('const total = 2;\n');
  await hub.json(['wait', 'cart']);
  expect(lastRequest(claude)).toMatch(/cart\.js:1.*const total = 1;.*Make it two\./);

  async function land() {
    await fromMenu(page, 'Land');
    await button(dialog(page), 'Land').click();
  }
  const archive = () => button(dialog(page), 'Archive the session').click();
  await land();
  await archive();

  await link(page, 'docs').click();
  await eventually(() => button(page, 'Undo').count()).toBe(2);
  await button(page, 'Undo').last().click();
  await dialog(page).getByText('README.md').waitFor();
  await button(dialog(page), 'Undo').click();
  await button(page, 'Redo').waitFor();
  expect(read(docs.cwd, 'README.md')).toBe('# Shop\nWelcome\n');
  await land();
  await archive();

  await link(page, 'rival').click();
  await land();
  await dialog(page).getByText('conflicts with main in cart.js').waitFor();
  expect(read(rival.cwd, 'cart.js')).toBe('const total = 9;\n');
  codex.plays(shell('grep -q "<<<<<<<" cart.js && echo "const total = 11;" > cart.js'));
  await button(dialog(page), 'Hand it to the agent').click();
  await eventually(() => page.getByText('Finished').count()).toBe(2);
  await land();
  await archive();

  await button(page, 'Archived (3)').waitFor();
  expect([read(hub.cwd, 'cart.js'), read(hub.cwd, 'README.md'), git('status', '--short')]).toEqual([
    'const total = 11;\n',
    '# Shop\nWelcome\n',
    '',
  ]);
  expect([existsSync(join(hub.cwd, 'cart.test.js')), readdirSync(join(hub.home, 'worktrees'))]).toEqual([true, []]);
});

async function puppetTurn(change, { repository = true } = {}) {
  const { hub, puppets } = await puppetHub();
  const lines = Array.from({ length: 12 }, (_, n) => `line ${n}\n`).join('');
  if (repository) projectRepository(hub, { 'src/a.ts': 'one\ntwo\n', 'old.txt': lines });
  const { id } = await (await hub.start()).json(['new', '--name', 'work']);
  await hub.json(['send', id, 'Go']);
  const agent = await puppets.next();
  const turn = await agent.prompts.next();
  change(hub.cwd, agent);
  turn.end();
  await hub.json(['wait', id]);
  return { hub, id, agent };
}

const edit = (path) => ({
  toolCallId: path,
  title: 'Edit',
  kind: 'edit',
  status: 'completed',
  content: [{ type: 'diff', path, oldText: '', newText: 'x' }],
});

test('an image that does not open says so in its diff', async () => {
  const cutShort = Buffer.from(PIXEL.data, 'base64').subarray(0, 12);
  const { hub, id } = await puppetTurn((cwd) => writeFiles(cwd, { 'logo.png': cutShort }));
  const page = await open(ownerLink(hub, id));
  await link(page, '1 file changed').click();
  await region(page, 'Diffs').getByText('Does not open as an image').waitFor();
  expect(await region(page, 'Diffs').locator('img').count()).toBe(0);
});

test("a turn ends with git's list, which a viewer opens on a phone, and comments outlast a reload", async () => {
  const { hub, id, agent } = await puppetTurn((cwd, agent) => {
    agent.update('tool_call', edit('/elsewhere/plans/plan.md'));
    renameSync(join(cwd, 'old.txt'), join(cwd, 'new.txt'));
    writeFiles(cwd, {
      'src/a.ts': 'one\n<b>2</b>\nthree\n',
      'logo.png': Buffer.from(PIXEL.data, 'base64'),
      'data.bin': '\0',
    });
  });
  const phone = await open((await hub.invite('viewer', id)).url, PHONE);
  const listed = () => phone.locator('.changes .file-name').allTextContents();
  await eventually(listed).toEqual(['data.bin', 'logo.png', 'old.txt → new.txt', 'src/a.ts']);
  expect(await button(phone, 'Undo').count()).toBe(0);
  await link(phone, '4 files changed').click();
  await phone.getByAltText('After: logo.png').waitFor();
  await phone.getByText('A binary file').waitFor();
  await button(phone, 'Files').click();
  await phone.getByRole('navigation', { name: 'Changed files' }).getByText('a.ts').click();
  await eventually(() => linesOn(phone)).toEqual([' one', '-two', '+<b>2</b>', '+three']);
  expect(await phone.locator('button.gutter').count()).toBe(0);
  expect(await phone.evaluate(() => document.documentElement.scrollWidth <= innerWidth)).toBe(true);
  await expectAccessible(phone);

  const desk = await open(ownerLink(hub, id));
  await link(desk, /^Changes( \+|$)/).click();
  await button(desk, 'Side by side').click();
  await eventually(() => linesOn(desk)).toEqual([' one', ' one', '-two', '+<b>2</b>', 'none', '+three']);
  for (const [place, words] of [
    ['Comment on removed line 2', 'Why?'],
    ['Comment on line 3', 'Good.'],
  ]) {
    await button(desk, place).click();
    await desk.keyboard.type(words);
  }
  // The file grows above the comments, and a second tab has them too.
  await hub.json(['send', id, 'More']);
  const turn = await agent.prompts.next();
  writeFiles(hub.cwd, { 'src/a.ts': 'zero\none\n<b>2</b>\nthree\n' });
  turn.end();
  await hub.json(['wait', id]);
  await desk.reload();
  await desk.getByLabel('Comment on src/a.ts:4').waitFor();
  const other = await desk.context().newPage();
  await other.goto(desk.url());
  await button(other, '2 comments').waitFor();
  await button(desk, 'Send to the agent').click();
  expect((await agent.prompts.next()).text).toContain(
    'src/a.ts, removed line 2\n> two\nWhy?\n\nsrc/a.ts:4\n> three\nGood.',
  );
  await button(other, '2 comments').waitFor({ state: 'detached' });
});

test("outside a repository, a turn's end says that it has only the agent's edits", async () => {
  const { hub, id } = await puppetTurn((cwd, agent) => agent.update('tool_call', edit(join(cwd, 'a.txt'))), {
    repository: false,
  });
  const page = await open(ownerLink(hub, id));
  await page.getByText("only the agent's own edits").waitFor();
  expect(await link(page, /^Changes( \+|$)/).count()).toBe(0);
});

test('a folder is found by browsing, a file by @, and a session that is cancelled as it starts is gone', async () => {
  const ready = gate();
  let starts = 0;
  const { hub } = await puppetHub({
    'session/new': () => (++starts === 1 ? ready.opened : Promise.resolve()).then(() => ({ sessionId: 'native' })),
  });
  hub.cwd = join(hub.userHome, 'code/shop');
  const git = projectRepository(hub, { 'src/cart total.ts': '', 'src/user.ts': '', '.gitignore': '.env' });
  writeFiles(hub.cwd, { '.env': '' });
  const page = await open(ownerLink(await hub.start()));
  async function begin(pick) {
    await button(page, 'New session').click();
    await pick();
    await page.getByLabel('git worktree').check();
    await page.getByLabel('Name').fill('Tidy up');
    await button(page, 'Start').click();
  }
  const browse = async () => {
    for (const name of ['code', 'shop']) await button(dialog(page), name).click();
    await expectAccessible(page);
  };
  await begin(browse);
  await eventually(() => starts).toBe(1);
  await button(page, 'Cancel').click();
  ready.open();
  await eventually(() => git('branch', '--format=%(refname:short)')).toBe('main');
  await eventually(() => page.getByRole('article').count()).toBe(0);

  await begin(browse);
  await page.getByTitle('Branch').getByText('acphub/tidy-up').waitFor();
  await composer(page).pressSequentially('See @e');
  await eventually(() => page.getByRole('option').filter({ hasText: '@' }).allTextContents()).toEqual([
    '@.gitignore',
    '@src/user.ts',
  ]);
  await composer(page).press('Backspace');
  await composer(page).pressSequentially('cart');
  await eventually(() => page.getByRole('listbox', { name: 'Files' }).textContent()).toBe('@"src/cart total.ts"');
  await composer(page).press('Enter');
  await composer(page).pressSequentially('now');
  expect(await composer(page).inputValue()).toBe('See @"src/cart total.ts" now');

  await fromMenu(page, 'Archive');
  await button(page, 'Archived (1)').click();
  await link(page, 'Tidy up').click();
  await button(page, 'Unarchive').click();
  await send(page, 'Back again');
});
