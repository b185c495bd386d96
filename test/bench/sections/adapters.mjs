import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { acphub, testModules, testNode } from '../../kit/binaries.mjs';
import { claudeEnv, startAnthropicStub } from '../../kit/stubs/anthropic-stub.mjs';
import { startResponsesStub, writeCodexHome } from '../../kit/stubs/responses-stub.mjs';
import { startEditor } from '../editor.mjs';
import { newPlace, startAcphub, withHubs } from '../hubs.mjs';
import { interleaved, turn, withCpu } from '../loads.mjs';

/** The flood agent's records, so that the same client verifies them. */
function recordsFor(prompt) {
  const count = Number([...prompt.matchAll(/flood (\d+)/g)].at(-1)?.[1] ?? 1);
  return Array.from(
    { length: count },
    (_, index) => `${String(index).padStart(8, '0')} ${'0'.repeat(16)} lorem ipsum.. `,
  );
}

/** Both sides run the same binary of each agent: the test dependency. */
const AGENTS = {
  claude: {
    title: 'Claude Code',
    adapter: 'claude-agent-acp',
    startStub: () => startAnthropicStub(({ text }) => ({ content: [recordsFor(text).join('')], chunkSize: 40 })),
    env: ({ root }, url) => ({
      ...claudeEnv(url, root),
      CLAUDE_CODE_EXECUTABLE: realpathSync(join(root, 'bin/claude')),
    }),
  },
  codex: {
    title: 'Codex',
    adapter: 'codex-acp',
    startStub: () => startResponsesStub(({ userText }) => [{ text: recordsFor(userText) }]),
    env: ({ root }, url) => ({ ...writeCodexHome(root, url), CODEX_PATH: join(root, 'bin/codex') }),
  },
};

export async function adapters({ report, rounds, scale }) {
  for (const [agent, { title, adapter, startStub, env }] of Object.entries(AGENTS)) {
    const stub = await startStub();
    // The adapters need Node 22 or later, so here both sides run on Node 24.
    const place = { ...newPlace(), node: testNode };
    place.env = { ...env(place, stub.url), ...place.env };
    await withHubs([() => startAcphub(place)], async ([hub]) => {
      const subjects = [
        { args: [acphub, 'acp', '--agent', agent], worker: () => hub },
        { args: [realpathSync(join(testModules, '.bin', adapter))], worker: (editor) => editor.program },
      ];
      const tidy = async ({ worker }, editor) => {
        if (worker(editor) === hub) await editor.clients[0].request('session/delete', { sessionId: editor.sessionId });
        await editor.close();
      };

      const [ours, theirs] = await interleaved(subjects, 2 * rounds, async (subject) => {
        const startedAt = performance.now();
        const editor = await startEditor(subject.args, place);
        await turn(editor, 'flood 1');
        const ms = editor.clients[0].transcript.lastAt - startedAt;
        await tidy(subject, editor);
        return { ms };
      });
      report.less(`${title}: editor start to first token, ms, beside ${adapter}`, ours.ms, theirs.ms, 2);

      const text = `flood ${scale(10_000)}`;
      const [hubCost, adapterCost] = await interleaved(subjects, rounds, async (subject) => {
        const editor = await startEditor(subject.args, place);
        await turn(editor, 'flood 1');
        const { cpuMicros } = await withCpu(subject.worker(editor), () => turn(editor, text));
        await tidy(subject, editor);
        return { ms: cpuMicros / 1000 };
      });
      report.less(
        `${title}: CPU for an answer of ${scale(10_000)} deltas, ms, beside ${adapter}`,
        hubCost.ms,
        adapterCost.ms,
        2,
      );
    });
    await stub.close();
  }
}
