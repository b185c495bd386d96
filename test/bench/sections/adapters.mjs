import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { acphub, testModules, testNode } from '../../kit/binaries.mjs';
import { claudeEnv, startAnthropicStub } from '../../kit/stubs/anthropic-stub.mjs';
import { startResponsesStub, writeCodexHome } from '../../kit/stubs/responses-stub.mjs';
import { startEditor } from '../editor.mjs';
import { startAcphub, withHubs } from '../hubs.mjs';
import { interleaved, turn, withCpu } from '../loads.mjs';
import { makeRepository } from './work.mjs';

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
    target: 2.5,
    adapter: 'claude-agent-acp',
    startStub: () => startAnthropicStub(({ text }) => ({ content: [recordsFor(text).join('')], chunkSize: 40 })),
    env: ({ root }, url) => ({
      ...claudeEnv(url, root),
      CLAUDE_CODE_EXECUTABLE: realpathSync(join(root, 'bin/claude')),
    }),
  },
  codex: {
    title: 'Codex',
    target: 1.6,
    adapter: 'codex-acp',
    startStub: () => startResponsesStub(({ userText }) => [{ text: recordsFor(userText) }]),
    env: ({ root }, url) => ({ ...writeCodexHome(root, url), CODEX_PATH: join(root, 'bin/codex') }),
  },
};

/** In a git repository, so that acphub's prompt waits for its snapshot. */
export async function adapters({ report, rounds, scale }) {
  for (const [agent, { title, target, adapter, startStub, env }] of Object.entries(AGENTS)) {
    const stub = await startStub();
    // The adapters need Node 22 or later, so here both sides run on Node 24.
    const place = { ...makeRepository(200).place, node: testNode };
    place.env = { ...env(place, stub.url), ...place.env };
    await withHubs([() => startAcphub(place)], async ([hub]) => {
      const subjects = [
        { args: [acphub, 'acp', '--agent', agent], hub },
        { args: [realpathSync(join(testModules, '.bin', adapter))] },
      ];
      const tidy = async (subject, editor) => {
        if (subject.hub) await editor.clients[0].request('session/delete', { sessionId: editor.sessionId });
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
      report.less(`${title}: editor start to first token, ms, beside ${adapter}`, ours.ms, theirs.ms, target);

      const text = `flood ${scale(10_000)}`;
      const [hubCost, adapterCost] = await interleaved(subjects, rounds, async (subject) => {
        const editor = await startEditor(subject.args, place);
        await turn(editor, 'flood 1');
        // The editor's program is the adapter, or our bridge to the hub.
        const answer = () => withCpu(editor.program, () => turn(editor, text));
        const { result, cpuMicros: inHub = 0 } = subject.hub ? await withCpu(hub, answer) : { result: await answer() };
        await tidy(subject, editor);
        return { ms: (inHub + result.cpuMicros) / 1000 };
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
