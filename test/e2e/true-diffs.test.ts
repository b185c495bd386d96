// Random edits with each real agent's own tools: what a request shows is what its approval writes.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { exec, realSession, tool } from '../kit/real-agents.ts';

const SEED = Number(process.env.SEED ?? 2027);
const EDITS = Number(process.env.EDITS ?? 28);

const word = fc.constantFrom('alpha', 'beta', '  gamma', 'délta $& $1', 'beta alpha');
const file = fc.record({
  lines: fc.array(word, { minLength: 1, maxLength: 40 }),
  ending: fc.constantFrom('\n', '\n', '\r\n'),
  lastEnded: fc.boolean(),
  oddity: fc.constantFrom(...Array(9).fill('none'), 'binary', 'huge'),
});
const contentOf = ({ lines, ending, lastEnded, oddity }) =>
  [...lines.slice(0, 9), 'only here', ...lines.slice(9)].join(ending) +
  (lastEnded ? ending : '') +
  { none: '', binary: '\0', huge: '\nfiller'.repeat(40_000) }[oddity];

const patch = (...lines) => [exec('apply_patch', ['*** Begin Patch', ...lines, '*** End Patch'].join('\n'))];
const afterReading = (file_path, name, input) => [
  tool('Read', { file_path, limit: 100 }),
  tool(name, { file_path, ...input }),
];
const NOTEBOOK = {
  cells: [{ id: 'one', cell_type: 'code', source: 'old', metadata: {}, outputs: [] }],
  metadata: {},
  nbformat: 4,
  nbformat_minor: 5,
};

const TOOLS = {
  claude: {
    overwrite: (path, text) => afterReading(path, 'Write', { content: text }),
    create: (path, text) => [tool('Write', { file_path: `${path}.new`, content: text })],
    replace: (path, text) => afterReading(path, 'Edit', { old_string: 'only here', new_string: text }),
    remove: (path) => afterReading(path, 'Edit', { old_string: 'only here', new_string: '' }),
    replaceAll: (path, text) => afterReading(path, 'Edit', { old_string: 'a', new_string: text, replace_all: true }),
    notebook(path, text) {
      writeFileSync(`${path}.ipynb`, JSON.stringify(NOTEBOOK));
      return [
        tool('Read', { file_path: `${path}.ipynb` }),
        tool('NotebookEdit', { notebook_path: `${path}.ipynb`, cell_id: 'one', new_source: text }),
      ];
    },
  },
  codex: {
    overwrite: (path, text) => patch(`*** Add File: ${path}`, text.replace(/^/gm, '+')),
    create: (path, text) => patch(`*** Add File: ${path}.new`, text.replace(/^/gm, '+')),
    replace: (path, text) => patch(`*** Update File: ${path}`, '@@', '-only here', text.replace(/^/gm, '+')),
    delete: (path) => patch(`*** Delete File: ${path}`),
    move(path, text) {
      writeFileSync(`${path}.new`, 'in the way\n');
      return patch(
        `*** Update File: ${path}`,
        `*** Move to: ${path}.new`,
        '@@',
        '-only here',
        text.replace(/^/gm, '+'),
      );
    },
  },
};

const read = (path) => (existsSync(path) ? readFileSync(path, 'utf8') : null);

test.each(Object.keys(TOOLS))(
  `%s: each request's diff is what approval writes, or says why it cannot be shown (seed ${SEED})`,
  async (agent) => {
    const { hub, model, a, id } = await realSession(agent);
    const kinds = Object.keys(TOOLS[agent]);
    const texts = fc.array(word, { minLength: 1, maxLength: 3 }).map((lines) => lines.join('\n'));
    const shown = new Set();
    for (const [index, [before, text]] of fc.sample(fc.tuple(file, texts), { seed: SEED, numRuns: EDITS }).entries()) {
      const [kind, path] = [kinds[index % kinds.length], join(hub.cwd, `${index}.txt`)];
      writeFileSync(path, contentOf(before));
      model.plays(...TOOLS[agent][kind](path, text));
      const [asked, response] = [a.asks.all.length, a.prompt(id, 'Edit')];
      // The agent refuses some edits without asking.
      const ask = await Promise.race([a.asks.until(() => a.asks.all[asked]), response.then(() => undefined)]);
      if (!ask) continue;
      const { content } = ask.params.toolCall;
      const diffs = content.filter(({ type }) => type === 'diff');
      const olds = new Set([path, `${path}.new`].map(read));
      ask.choose('allow');
      await response;
      const context = JSON.stringify({ kind, text, ...before, lines: undefined });
      if (/cannot be shown against the file, because/.test(JSON.stringify(content))) {
        expect(before.oddity !== 'none' || kind === 'notebook', `${context} ${JSON.stringify(content)}`).toBe(true);
        continue;
      }
      shown.add(kind);
      for (const { oldText } of diffs) expect(olds, context).toContain(oldText ?? null);
      expect(diffs.at(-1).newText, context).toBe(read(diffs.at(-1).path) ?? '');
      if (kind === 'move') expect(diffs[0].oldText).toBe('in the way\n');
    }
    expect([...shown].sort()).toEqual(kinds.filter((kind) => kind !== 'notebook').sort());
  },
);

test("a file outside the session's folders is not shown to those who watch", async () => {
  const { hub, model, a, id } = await realSession('codex');
  const path = join(hub.userHome, 'private.txt');
  writeFileSync(path, 'hunter2');
  model.plays(...TOOLS.codex.overwrite(path, 'new'));
  a.prompt(id, 'Edit').catch(() => {});
  const said = JSON.stringify((await a.asks.next()).params);
  expect([said.includes('hunter2'), said]).toEqual([
    false,
    expect.stringContaining("exists, with 7 bytes, outside the session's folders"),
  ]);
});

test('a request whose file has changed since approves nothing, and is made again with the true diff', async () => {
  const { hub, model, a, id } = await realSession('codex');
  const path = join(hub.cwd, 'a.txt');
  writeFileSync(path, 'short\n');
  model.plays(...TOOLS.codex.overwrite(path, 'new'));
  a.prompt(id, 'Edit').catch(() => {});
  const first = await a.asks.next();
  writeFileSync(path, 'a day of work\n');
  await hub.crash();
  expect(await hub.cli(['approve', id])).toMatchObject({ exitCode: 6, stderr: expect.stringContaining('has changed') });
  const [{ toolCall }] = (await hub.json(['status', id])).asks;
  expect([first.params.toolCall, toolCall].map(({ content }) => content.at(-1).oldText)).toEqual([
    'short\n',
    'a day of work\n',
  ]);
  await hub.json(['approve', id]);
  await hub.json(['wait', id]);
  expect(read(path)).toBe('new\n');
});
