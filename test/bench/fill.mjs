// Fills a database with many sessions, without an agent process for each.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { build } from 'esbuild';

let modules;

/** The source's own store, compiled on first use because Node 20 does not run TypeScript. */
async function load() {
  const outfile = join(import.meta.dirname, '../../node_modules/.cache/bench-store.mjs');
  const contents =
    "export { openStore } from '@acphub/store'; export { initialState, reduce, summarize } from '@acphub/protocol';";
  await build({
    stdin: { contents, resolveDir: import.meta.dirname },
    outfile,
    bundle: true,
    format: 'esm',
    platform: 'node',
    external: ['@photostructure/sqlite'],
  });
  return import(outfile);
}

const WORDS = 'the agent reads edits tests parser socket journal cursor window buffer commit branch render plan'.split(
  ' ',
);

/** Writes sleeping sessions of one turn each straight into a home's database. The hub must not be running. */
export async function fillHome({ home, cwd }, sessions, updatesEach) {
  modules ??= load();
  const { openStore, initialState, reduce, summarize } = await modules;
  const { journal, directory, close } = openStore(join(home, 'acphub.db'));
  for (let index = 0; index < sessions; index++) {
    const spec = { id: randomUUID(), agent: 'flood', cwd, createdAt: index, additionalDirectories: [], mcpServers: [] };
    const prompt = {
      id: 'p',
      at: index,
      author: { id: 'owner', name: 'owner', client: 'c' },
      content: [{ type: 'text', text: `Task ${index}` }],
    };
    const updates = Array.from({ length: updatesEach }, (_, at) => {
      const text = `${WORDS[(at * 7) % 15]} ${WORDS[(at + index) % 15]} item${(index * 31 + at) % 50_000} ${WORDS[at % 13]} lorem ipsum `;
      return {
        type: 'update',
        update: { sessionUpdate: 'agent_message_chunk', messageId: `m${at >> 4}`, content: { type: 'text', text } },
      };
    });
    const events = [
      { type: 'turn_started', turnId: 'p', at: index, prompt },
      { type: 'titled', title: `Task ${index}` },
      ...updates,
      { type: 'turn_ended', turnId: 'p', at: index, promptIds: ['p'], outcome: { stopReason: 'end_turn' } },
    ];
    const checkpoint = events.reduce(reduce, initialState);
    await journal.append(spec.id, { events, checkpoint, attachments: new Map([['spec', JSON.stringify(spec)]]) }, 0);
    await directory.put(summarize(spec, checkpoint));
  }
  close();
}
