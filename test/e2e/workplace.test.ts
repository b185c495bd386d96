import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { puppetHub, puppetSession } from '../kit/hub.ts';
import { findProgram } from '../kit/programs.mjs';
import { begin, output, steps } from '../kit/puppets.ts';
import { projectRepository, writeFiles } from '../kit/repository.ts';
import { openTerminal, tmuxPath } from '../kit/terminal.ts';

const REPLY = `## The cause

The session is read **before** the cookie is set, in \`login.ts\`. 日本語の名前 fail in the same way.

| Test | Runs | Failures |
|---|--:|--:|
| login | 200 | 31 |

\`\`\`ts
await setCookie(response, token); // first
\`\`\`
`;

const numbered = (count, from = 0) => Array.from({ length: count }, (_, index) => `row ${from + index}`).join('\n');
const format = async (terminal, name) => (await terminal.tmux('display', '-p', `#{${name}}`)).stdout;

describe.skipIf(!tmuxPath)('attach', () => {
  test.each([
    [120, 36, ''],
    [60, 24, 'NO_COLOR=1'],
  ])("a day's work at %i columns and %i rows %s", async (columns, rows, settings) => {
    const { hub, puppets } = await puppetHub();
    projectRepository(hub, { 'login.ts': 'const user = read();\nsetCookie();\n' });
    const terminal = await openTerminal(await hub.start(), `${settings} acphub attach`, columns, rows);
    await terminal.shows(/no sessions yet/);

    await terminal.press('C-n', 'login', 'Down', 'Down', 'Down', 'Right');
    await terminal.shows(/Name +login.*‹ puppet ›.*‹ yes ›/s);
    await terminal.press('Enter');
    const login = await puppets.next();
    await terminal.shows(/── login · idle/);
    await terminal.enter('Fix the login');
    const fixing = await login.prompts.next();
    login.update('plan', { entries: steps('completed', 'in_progress', 'pending') });
    login.say(REPLY);
    await terminal.shows(/is read before the.*日本語.*login │ +200 │ +31\n\n {2}await setCookie/s);
    await terminal.press('half a thought');

    await terminal.press('C-n', 'docs', 'Enter');
    const docs = await puppets.next();
    await terminal.shows(/── docs · idle/);
    await terminal.press('BTab');
    await terminal.shows(/✓ default\n +plan/);
    await terminal.press('Down', 'Enter');
    await terminal.shows(/docs · idle · plan/);
    await terminal.enter('Write the guide');
    await docs.prompts.next();
    let written = 0;
    const stream = setInterval(() => docs.say(`row ${written++}\n`), 5);
    try {
      await terminal.shows(/row 50\d*\n|row \d{3}/);
      const answer = login.ask('npm test');
      await terminal.shows(/Ctrl-L: login needs you/);
      expect(await format(terminal, 'pane_title')).toBe('(1) Needs you · docs · acphub');
      expect(await format(terminal, 'window_bell_flag')).toBe('1');
      await terminal.press('C-l');
      await terminal.shows(/› login +needs you.*1\/3 npm test\n +docs +working.*npm test\n1\. Yes/s);
      await terminal.enter('1');
      expect(await answer).toBe('yes');
    } finally {
      clearInterval(stream);
    }

    await terminal.shows(/login +working.*Step 2/);
    await terminal.press('Enter');
    await terminal.shows(/── login · working.*\n> half a thought/);
    writeFiles((await hub.json(['status', 'login'])).cwd, { 'login.ts': 'setCookie();\nconst user = read();\n' });
    expect((await hub.cli(['restart'])).exitCode).toBe(0);
    login.say('\nIt passes now.');
    fixing.end();
    await terminal.shows(/It passes now\.\n1 file changed/);
    await terminal.press('C-f');
    await terminal.shows(/All changes · 1 file.*M login.ts.* 1 -const user.* 2 \+const user/s);
    await terminal.press('Left');
    await terminal.shows(/Turn 1 · 1 file.* 2 \+const user/s);
    await terminal.press('q', 'C-l', 'doc', 'Enter');
    await terminal.shows(new RegExp(`row ${written - 1}\\n── docs · working`));
    expect((await terminal.tmux('capture-pane', '-p', '-e')).stdout.includes('\u001b')).toBe(settings === '');
    await terminal.press('C-d');
    await terminal.shows(/Not sent: half a thought\nDetached.*exited 0/s);
    expect(await format(terminal, 'pane_title')).not.toContain('acphub');
  });

  test('`new --attach` goes straight in, where prompts are recalled, completed, and written in an editor', async () => {
    const { hub, puppets } = await puppetHub();
    projectRepository(hub, { 'src/my notes.txt': '' });
    writeFileSync(join(hub.root, 'edit'), `printf ' and more\\r\\nof it\\r\\n' >> "$1"`);
    const command = `EDITOR='sh ${hub.root}/edit' acphub new --attach First prompt`;
    const terminal = await openTerminal(await hub.start(), command, 80, 24);
    const agent = await puppets.next();
    const sent = async () => {
      const turn = await agent.prompts.next();
      await terminal.shows(/working/);
      turn.end();
      await terminal.shows(/idle/);
      return turn.text;
    };
    agent.update('available_commands_update', { availableCommands: [{ name: 'review', description: 'Look it over' }] });
    expect(await sent()).toBe('First prompt');

    await terminal.press('/re');
    await terminal.shows(/› \/review +Look it over/);
    await terminal.press('Tab', '@notes');
    await terminal.shows(/› @"src\/my notes.txt"/);
    await terminal.press('Tab', 'Enter');
    expect(await sent()).toBe('/review @"src/my notes.txt"');

    await terminal.press('typed', 'Up', 'Up');
    await terminal.shows(/\n> First prompt/);
    await terminal.press('Down', 'Down');
    await terminal.shows(/\n> typed/);
    await terminal.press('C-t');
    await terminal.shows(/> typed and more\n {2}of it/);
    await terminal.press('Enter');
    expect(await sent()).toBe('typed and more\nof it');

    await terminal.press('?');
    await terminal.shows(/── Keys/);
    await terminal.press('why 世界', 'Left');
    await terminal.shows(/\n> \?why 世界/);
    await expect.poll(() => format(terminal, 'cursor_x')).toBe('9');
  });

  test('output unfolds, the reader keeps their place as more comes, and earlier pages are reached', async () => {
    const { hub, a, id, agent } = await puppetSession();
    await begin(a, id, agent, 'The very start');
    for (let call = 0; call < 40; call++)
      agent.update('tool_call', {
        toolCallId: `${call}`,
        title: `Read ${call}`,
        status: 'completed',
        content: output('x'.repeat(8000)),
      });
    agent.update('tool_call', {
      toolCallId: 'make',
      title: 'make',
      kind: 'execute',
      status: 'completed',
      content: output(numbered(15)),
    });
    const terminal = await openTerminal(hub, `acphub attach ${id}`, 80, 24);
    await terminal.shows(/✓ make\n {2}… 11 more lines \(Ctrl-O\)\n {2}row 11/);
    await terminal.press('C-o');
    await terminal.shows(/✓ make\n {2}row 0\n/);
    await terminal.press('C-o');
    await expect.poll(() => terminal.press('PageUp').then(terminal.screen)).toMatch(/The very start\n✓ Read 0/);

    agent.say(numbered(100, 100));
    agent.update('plan', { entries: steps('in_progress') });
    await terminal.shows(/The very start.*Checklist/s);
    await terminal.tmux('send-keys', '-l', '\u001b[<65;5;5M');
    await terminal.shows(/^✓ Read 1\n.*\n> *\n/s);
    await terminal.enter('more');
    await terminal.shows(/row 199\n/);
  });

  test('a prompt that is being typed answers no request, and is kept; the queue is changed from a panel', async () => {
    const { hub, a, id, agent } = await puppetSession();
    await begin(a, id, agent);
    const terminal = await openTerminal(hub, `acphub attach ${id}`, 80, 24);
    await terminal.enter('first');
    await terminal.press('use version ');
    await terminal.shows(/> use version/);
    const answer = agent.ask();
    await terminal.shows(/1\. Yes/);
    await terminal.press('1', 'Enter');
    await terminal.shows(/waits for an answer first/);
    await terminal.enter('2');
    expect(await answer).toBe('no');
    await terminal.shows(/> use version 1/);

    await terminal.press('Enter');
    await terminal.shows(/Queue 2/);
    await terminal.press('C-q', 'Down', 'Enter', 'put', 'Enter');
    await terminal.shows(/Queue 2 ─+\nowner: use version 1\nowner: first/);
    await hub.json(['rm', id]);
    await terminal.shows(/── Sessions.*deleted/s);
  });

  test('the list answers no request that it cannot show whole', async () => {
    const { hub, a, id, agent } = await puppetSession();
    await begin(a, id, agent);
    agent.ask('Edit', { content: output(numbered(50)) });
    const terminal = await openTerminal(hub, 'acphub attach', 80, 24);
    await terminal.shows(/Enter opens the whole request/);
    await terminal.enter('1');
    await terminal.shows(/Enter opens the whole request.*\n> *\n/s);
    expect((await hub.json(['status', id])).asks).toHaveLength(1);
  });

  test.each([
    ['bash', 'bash --norc', 'eval "$(acphub completion bash)"'],
    ['zsh', 'zsh -f', 'autoload compinit; compinit -u -D; eval "$(acphub completion zsh)"'],
    ['fish', 'fish --no-config', 'acphub completion fish | source'],
  ])('%s completes commands, options, choices, sessions and settings', async (shell, command, setup) => {
    const { hub, a, id } = await puppetSession();
    await hub.json(['rename', id, 'fix the login']);
    const hostile = await a.create();
    await hub.json(['rename', hostile, 'fix $(touch made)']);
    const terminal = await openTerminal(
      hub,
      command.replace(shell, findProgram(shell, `apt-get install ${shell}`)),
      120,
      40,
    );
    await terminal.press(`${setup}; echo set''up`, 'Enter');
    await terminal.shows(/^setup/m);
    for (const [typed, completed] of [
      ['acphub wai', /acphub wait/],
      ['--fo', /wait --for/],
      ['id', /--for idle/],
      ['fi', /idle fix\\ the\\ login/],
      [hostile.slice(0, 6), new RegExp(`login ${hostile.slice(0, 8)}`)],
    ]) {
      await terminal.tmux('send-keys', '-l', '--', `${typed}\t`);
      await terminal.shows(completed);
    }
    await terminal.press('Enter');
    await terminal.shows(/idle\s+fix the login\nidle/);

    for (const [typed, completed] of [
      ['acphub set fi', /set fix\\ the\\ login/],
      ['mo', /login mode/],
      ['pl', /login mode plan/],
      ['&& acphub new --agent=pup', /new --agent=puppet/],
    ]) {
      await terminal.tmux('send-keys', '-l', '--', `${typed}\t`);
      await terminal.shows(completed);
    }
  });
});

test('completion reads a line that bash has split at each = and :', async () => {
  const { hub, id } = await puppetSession();
  await hub.json(['rename', id, 'work']);
  const offered = async (...words) =>
    (await hub.cli(['complete', '--', ...words], { env: { ACPHUB_TOKEN: hub.token } })).stdout.replace(/\t.*/g, '');
  const url = ['--url', '=', ...hub.url.split(/(:)/)];
  expect(await offered('status', ...url, 'wo')).toBe('work');
  expect(await offered('wait', '--for', '=')).toBe('--for=idle\n--for=action\n--for=any');
  expect(await offered('set', "'work'", 'e')).toBe('env');
});

test('`wait` takes several sessions', async () => {
  const { hub, puppets, a, id, agent } = await puppetSession();
  const other = await a.create();
  const [first, second] = [await begin(a, id, agent), await begin(a, other, await puppets.next())];
  const [any, all] = [hub.cli(['wait', '--any', id, other]), hub.cli(['wait', id, other, '--json'])];
  second.end();
  expect(await any).toMatchObject({ exitCode: 0, stdout: `idle\t${other}` });
  expect((await hub.cli(['wait', id, other, '--timeout', '1'])).stderr).toMatch(
    new RegExp(`waiting: ${id}: the status is working.$`),
  );
  expect((await hub.cli(['wait', id, other, '--timeout', '1'])).stdout).toBe(`idle\t${other}`);
  first.fail({ code: -32603, message: 'Broken' });
  const { exitCode, stdout, stderr } = await all;
  expect([exitCode, stdout.split('\n').map((line) => JSON.parse(line).status)]).toEqual([1, ['failed', 'idle']]);
  expect(stderr).toContain(id);
});
