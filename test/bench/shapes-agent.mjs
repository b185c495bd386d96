// An ACP agent for loads of other shapes than the flood agent's. The prompt is "SHAPE SIZE".
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createInterface } from 'node:readline';

const text = (words) => ({ type: 'text', text: words });
const say = (words, more) => ({ sessionUpdate: 'agent_message_chunk', content: text(words), ...more });
const step = (index, done) => ({
  content: `Step number ${index}`,
  priority: 'medium',
  status: index < done ? 'completed' : 'pending',
});

/** Each yields `[update, sessionId]`. */
const SHAPES = {
  *endless(size) {
    for (let index = 0; index < size; index++)
      yield [say('one more line of a message that never ends\n', { messageId: 'endless' })];
  },
  *unicode(size) {
    for (let index = 0; index < size; index++)
      yield [say('数据库连接 😀 Подключение ñandú ', { messageId: `m${index >> 4}` })];
  },
  *calls(size) {
    for (let index = 0; index < size / 2; index++) {
      yield [{ sessionUpdate: 'tool_call', toolCallId: `c${index}`, title: `Read file ${index}`, kind: 'read' }];
      yield [{ sessionUpdate: 'tool_call_update', toolCallId: `c${index}`, status: 'completed' }];
    }
  },
  *outputs(size) {
    for (let index = 0; index < size; index++) {
      const content = [{ type: 'content', content: text(`walrus ${index} `.repeat(1 + ((index * 37) % 200))) }];
      yield [{ sessionUpdate: 'tool_call', toolCallId: randomUUID(), title: 'Run', status: 'completed', content }];
    }
  },
  *diffs(size) {
    const oldText = 'const line = "of a large file";\n'.repeat(20_000);
    for (let index = 0; index < size; index++) {
      const content = [{ type: 'diff', path: '/a.ts', oldText, newText: oldText + index }];
      yield [
        {
          sessionUpdate: 'tool_call',
          toolCallId: `c${index}`,
          title: 'Edit',
          kind: 'edit',
          status: 'completed',
          content,
        },
      ];
    }
  },
  *subagents(size) {
    const depth = 20;
    for (let level = 1; level <= depth; level++)
      yield [{ sessionUpdate: 'subagent_update', sessionId: `s${level}`, title: `Level ${level}` }, `s${level - 1}`];
    for (let index = 0; index < size; index++)
      yield [
        { sessionUpdate: 'tool_call', toolCallId: `c${index}`, title: 'Read', status: 'completed' },
        `s${1 + (index % depth)}`,
      ];
    for (let level = depth; level > 0; level--)
      yield [{ sessionUpdate: 'subagent_update', sessionId: `s${level}`, state: { state: 'idle' } }, `s${level - 1}`];
  },
  *checklist(size) {
    for (let done = 0; done < size; done++)
      yield [{ sessionUpdate: 'plan', entries: Array.from({ length: 500 }, (_, index) => step(index, done)) }];
  },
};

const agentCapabilities = { loadSession: true, sessionCapabilities: { fork: {} } };
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (method === 'session/prompt') {
    const [shape, size] = params.prompt[0].text.split(' ');
    for (const [update, sessionId = 's0'] of SHAPES[shape](Number(size))) {
      if (!send({ method: 'session/update', params: { sessionId, update } })) await once(process.stdout, 'drain');
    }
  }
  if (id !== undefined)
    send({ id, result: { protocolVersion: 1, agentCapabilities, sessionId: 's0', stopReason: 'end_turn' } });
}
