// The real Claude Code and Codex, driven through the page.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect } from 'vitest';
import { button, eventually, expectAccessible, ownerLink, region, send, stepsOn, withBrowser } from '../kit/browser.ts';
import { PHONE } from '../kit/chromium.mjs';
import { TestHub } from '../kit/hub.ts';
import { put } from '../kit/lived-in.ts';
import { addClaude, addCodex, exec, realSession, tool } from '../kit/real-agents.ts';
import { gate } from '../kit/waiting.ts';

const { open, test } = withBrowser();

const PLAN = '# Tidy up\n\n1. Read\n2. Fix\n';
const task = (subject) => tool('TaskCreate', { subject, description: subject });
const mark = (taskId, status) => tool('TaskUpdate', { taskId, status });
const codexSteps = (parse, ship) =>
  exec('update_plan', {
    plan: [
      { step: 'Parse', status: parse },
      { step: 'Ship', status: ship },
    ],
  });

/** Claude Code may ask for a title at any time, in a request without tools. */
const lastTurnRequest = ({ requests }) =>
  JSON.stringify(requests.findLast(({ body }) => body.input || body.tools?.length).body);

/** The same moves, as each agent's model makes them. */
const AGENTS = {
  claude: {
    label: 'Claude Code',
    addModel: addClaude,
    begin: [task('Parse'), task('Ship'), mark('1', 'in_progress')],
    advance: [mark('1', 'completed'), mark('2', 'in_progress')],
    run: (command) => tool('Bash', { command, description: 'Run it' }),
    edit: (path) => [
      tool('Read', { file_path: path }),
      tool('Edit', { file_path: path, old_string: 'one', new_string: 'two' }),
    ],
    propose:
      (content) =>
      ({ body }) => [
        tool('Write', { file_path: /\/[^\s"`]+\/plans\/[\w-]+\.md/.exec(JSON.stringify(body))[0], content }),
        tool('ExitPlanMode'),
      ],
  },
  codex: {
    label: 'Codex',
    addModel: addCodex,
    begin: [codexSteps('in_progress', 'pending')],
    advance: [codexSteps('completed', 'in_progress')],
    run: (cmd) => exec('exec_command', { cmd, sandbox_permissions: 'require_escalated', justification: 'May I?' }),
    edit: () => [exec('apply_patch', '*** Begin Patch\n*** Update File: a.txt\n@@\n-one\n+two\n*** End Patch')],
    propose: (content) => [{ text: `<proposed_plan>\n${content}</proposed_plan>` }],
  },
};

describe.each(Object.keys(AGENTS))('%s', (agent) => {
  const { label, addModel, begin, advance, run, edit, propose } = AGENTS[agent];

  test('the checklist ticks in two browsers at once; one approves, and the request leaves the other', async () => {
    const { hub, model, id } = await realSession(agent);
    const desk = await open(ownerLink(hub, id));
    const phone = await open((await hub.invite('approver', id, { name: 'Phone' })).url, PHONE);
    const seen = gate();
    model.plays(...begin, () => seen.opened.then(() => advance[0]), ...advance.slice(1), run('touch shipped'));
    await send(desk, 'Ship it');

    await eventually(() => stepsOn(desk)).toEqual(['In progress: Parse', 'To do: Ship']);
    await eventually(() => region(phone, 'Checklist').textContent()).toBe('Parse0 of 2');
    await region(phone, 'Checklist').getByRole('button').click();
    seen.open();
    for (const page of [desk, phone]) {
      await eventually(() => stepsOn(page)).toEqual(['Done: Parse', 'In progress: Ship']);
      await region(page, 'Permission request').locator('pre').getByText('touch shipped').waitFor();
      await expectAccessible(page);
    }

    await button(phone, 'Allow').click();
    await region(desk, 'Permission request').waitFor({ state: 'detached' });
    await desk.getByText('Phone approved touch shipped').waitFor();
    await desk.getByText(/^Finished after/).waitFor();
    expect(existsSync(join(hub.cwd, 'shipped'))).toBe(true);
  });

  test('a session is started in plan mode, its plan is approved, and the turn ends with the changed file', async () => {
    const hub = new TestHub();
    const model = await addModel(hub);
    const path = join(hub.cwd, 'a.txt');
    writeFileSync(path, 'one\n');
    const page = await open(ownerLink(await hub.start()), { permissions: ['clipboard-read', 'clipboard-write'] });
    await button(page, `Start ${label}`).click();
    await page.getByLabel('Folder').fill(hub.cwd);
    await page.getByRole('radio', { name: label, checked: true }).waitFor();
    await button(page, 'Start').click();
    const mode = page.getByLabel('Mode', { exact: true });
    await mode.selectOption('plan');
    await eventually(() => mode.inputValue()).toBe('plan');
    expect(await page.getByLabel('Model', { exact: true }).locator('option').count()).toBeGreaterThan(0);
    model.plays(propose(PLAN), ...edit(path));
    await send(page, 'Plan it');

    const card = region(page, 'Proposed plan');
    await card.getByRole('heading', { name: 'Tidy up' }).waitFor();
    await button(card, 'Revise…').waitFor();
    await expectAccessible(page);
    await button(card, 'Copy the plan').click();
    await eventually(() => page.evaluate(() => navigator.clipboard.readText())).toBe(PLAN);
    await card.locator('.primary').click();
    await page.getByText('owner approved the plan').waitFor();

    const request = region(page, 'Permission request');
    await eventually(() => request.locator('.diff-line').allTextContents()).toEqual(['one', 'two']);
    await button(request, 'Allow').click();
    await page.locator('.changes').getByRole('button', { name: 'a.txt +1 −1' }).waitFor();
    expect(readFileSync(path, 'utf8')).toBe('two\n');
    expect(await mode.inputValue()).not.toBe('plan');
  });

  test('a plan whose turn was interrupted can still be approved, which leaves plan mode', async () => {
    const { hub, model, a, id } = await realSession(agent);
    await a.set(id, 'mode', 'plan');
    model.plays(propose(PLAN));
    a.prompt(id, 'Plan it').catch(() => {});
    await a.asks.next();
    await hub.restart();
    const page = await open(ownerLink(hub, id));
    await button(page, 'Approve').waitFor();
    await (agent === 'claude' ? button(page, 'Approve').click() : hub.json(['approve', id]));
    await eventually(() => lastTurnRequest(model)).toContain('The plan is approved');
    await eventually(() => page.getByLabel('Mode', { exact: true }).inputValue()).not.toBe('plan');
  });

  test('revising a plan turns it down and sends the changes, which survive a reload', async () => {
    const { hub, model, a, id } = await realSession(agent);
    await a.set(id, 'mode', 'plan');
    const page = await open(ownerLink(hub, id));
    model.plays(propose(PLAN));
    await send(page, 'Plan it');
    await button(page, 'Revise…').click();
    await page.getByLabel('What should change?').fill('Add a rollback step');
    await page.reload();
    expect(await page.getByLabel('What should change?').inputValue()).toBe('Add a rollback step');
    await button(page, 'Send changes').click();
    await page.getByText('owner rejected the plan').waitFor();
    await eventually(() => lastTurnRequest(model)).toContain('Add a rollback step');
  });

  test('a prompt steers the running turn, and a fork starts from the same conversation', async () => {
    const { hub, model, id } = await realSession(agent);
    const page = await open(ownerLink(hub, id));
    model.plays(run('touch first'));
    await send(page, 'Begin');
    await region(page, 'Permission request').waitFor();
    await send(page, 'Mind the tests', 'Control+Enter');
    await page.getByText('Steered').waitFor();
    await button(page, 'Allow').click();
    await page.getByText(/^Finished after/).waitFor();
    expect(lastTurnRequest(model)).toContain('Mind the tests');

    await button(page, 'Session actions').click();
    await button(page, 'Fork').click();
    await eventually(() => page.locator('[data-session-link]').count()).toBe(2);
    await eventually(() => page.url()).not.toContain(id);
    await region(page, 'Transcript').getByText('Mind the tests').waitFor();
  });

  test('a viewer has no controls, and both pages recover from a restart of the hub', async () => {
    const { hub, model, id } = await realSession(agent);
    const owner = await open(ownerLink(hub, id));
    const viewer = await open((await hub.invite('viewer', id)).url);
    model.plays(...begin, run('touch never'));
    await send(owner, 'Ship it');
    for (const page of [owner, viewer])
      await region(page, 'Permission request').locator('pre').getByText('touch never').waitFor();

    const controls = () =>
      viewer
        .locator('main :is(button, input, select, textarea):visible:not([aria-expanded], [popovertarget])')
        .evaluateAll((elements) => elements.map((element) => element.ariaLabel ?? element.textContent));
    expect(await controls()).toEqual(['Search', 'Copy code']);
    await button(viewer, 'Session actions').click();
    expect(await viewer.locator(':popover-open button').allTextContents()).toEqual([
      'Export as Markdown',
      'Export as JSON Lines',
    ]);
    await viewer.keyboard.press('Escape');
    await expectAccessible(viewer);

    await hub.killBoth();
    for (const page of [owner, viewer])
      await page.getByRole('alert').getByText('The link to the hub is lost').waitFor();
    expect(await button(owner, 'Allow').isDisabled()).toBe(true);

    await hub.start(['--port', new URL(hub.url).port]);
    for (const page of [owner, viewer]) {
      await page.getByText('The turn was interrupted').waitFor();
      await region(page, 'Permission request').waitFor({ state: 'detached' });
      await eventually(() => page.locator('.banner, .turning').count()).toBe(0);
    }
    model.plays(...advance);
    await send(owner, 'Go on');
    await eventually(() => stepsOn(viewer)).toEqual(['Done: Parse', 'In progress: Ship']);
  });
});

test('a conversation that began in a terminal is imported', async () => {
  const hub = new TestHub();
  (await addClaude(hub)).plays('Said in a terminal.');
  await execa(join(hub.root, 'bin/claude'), ['-p', 'Begun outside'], {
    cwd: hub.cwd,
    env: hub.env,
    extendEnv: false,
    stdin: 'ignore',
  });
  const page = await open(ownerLink(await hub.start()));
  await button(page, 'New session').click();
  await button(page, 'Import a conversation').click();
  await page.getByRole('button', { name: 'Begun outside' }).waitFor();
  await expectAccessible(page);
  await page.getByRole('button', { name: 'Begun outside' }).click();
  await eventually(() => region(page, 'Transcript').textContent()).toContain('Said in a terminal.');
});

test("a warning about the user's settings is on the page once, as text, also after a reload", async () => {
  const hub = new TestHub();
  await addClaude(hub);
  put(join(hub.userHome, '.claude.json'), { mcpServers: { broken: { command: '/nonexistent/<b>x</b>' } } });
  await hub.start();
  const { id } = await hub.json(['new', '--agent', 'claude', '--name', 'warned']);
  const page = await open(ownerLink(hub, id));
  await send(page, 'First');
  await page.getByText(/^Finished/).waitFor();
  await hub.json(['sleep', id]);
  await hub.json(['send', id, '--wait', 'Second']);
  await page.reload();
  await eventually(() => page.getByText(/^Finished/).count()).toBe(2);
  expect(await page.locator('.remark').allInnerTexts()).toEqual([
    expect.stringMatching(/"broken" did not start.*<b>x/s),
  ]);
  await expectAccessible(page);
});

test('a usage limit says when it resets, and the session can be told to go on then', async () => {
  const { hub, model, id } = await realSession('codex');
  const resets = Math.floor(Date.now() / 1000) + 3600;
  const headers = { 'x-codex-primary-used-percent': '100', 'x-codex-primary-reset-at': String(resets) };
  model.plays({ status: 429, headers, body: { error: { type: 'usage_limit_reached', resets_at: resets } } });
  const page = await open(ownerLink(hub, id));
  await send(page, 'Go');
  await button(page, 'Continue then').click();
  await region(page, 'Going on')
    .getByText(/^Limited until .*, and goes on then$/)
    .waitFor();
  await button(page, 'Do not go on').click();
  await button(page, 'Continue then').waitFor();
});
