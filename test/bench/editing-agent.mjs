// An ACP agent that edits files the instant that it is prompted. The prompt is "edit COUNT".
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

export const pathOf = (index) => `packages/p${index % 50}/src/m${Math.floor(index / 50) % 40}/file-${index}.ts`;

const ANSWERS = {
  initialize: () => ({ protocolVersion: 1 }),
  'session/new': () => ({ sessionId: 'editing' }),
  'session/prompt'({ prompt }) {
    const count = Number(prompt.at(-1).text.split(' ')[1]);
    for (let index = 0; index < count; index++)
      appendFileSync(pathOf(index), `export const at${Date.now()} = ${index};\n`);
    return { stopReason: 'end_turn' };
  },
};

if (process.argv[1] === import.meta.filename)
  createInterface({ input: process.stdin }).on('line', (line) => {
    const { id, method, params } = JSON.parse(line);
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: ANSWERS[method]?.(params) ?? {} }));
  });
