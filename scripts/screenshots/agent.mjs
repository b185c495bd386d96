// An ACP agent that plays the scene which its prompt names. It calls no model and touches no file.
import { randomUUID } from 'node:crypto';
import { createInterface } from 'node:readline';
import { SCENES } from './scenes.mjs';

const write = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const unanswered = (method, params) => new Promise(() => write({ id: randomUUID(), method, params }));

const select = (id, name, names) => ({
  id,
  name,
  category: id,
  type: 'select',
  currentValue: names[0],
  options: names.map((value) => ({ value, name: value })),
});

function stage(sessionId) {
  const update = (sessionUpdate, fields) =>
    write({ method: 'session/update', params: { sessionId, update: { sessionUpdate, ...fields } } });
  const statusAt = (index, at) => (index < at ? 'completed' : index === at ? 'in_progress' : 'pending');
  return {
    update,
    say: (text) => update('agent_message_chunk', { content: { type: 'text', text } }),
    call: (call) => update('tool_call', { toolCallId: randomUUID(), status: 'completed', ...call }),
    cost: (amount) =>
      amount && update('usage_update', { used: 46_000, size: 200_000, cost: { amount, currency: 'USD' } }),
    propose: (content) => update('plan_update', { plan: { type: 'markdown', planId: randomUUID(), content } }),
    steps: (steps, at) =>
      update('plan', {
        entries: steps.map((content, index) => ({ content, priority: 'medium', status: statusAt(index, at) })),
      }),
    subagent(title) {
      const id = randomUUID();
      update('subagent_update', { sessionId: id, title, state: { state: 'running' } });
      return stage(id);
    },
    ask: (call) =>
      unanswered('session/request_permission', {
        sessionId,
        toolCall: { toolCallId: randomUUID(), ...call },
        options: [
          { optionId: 'once', name: 'Allow', kind: 'allow_once' },
          { optionId: 'always', name: 'Allow in this session', kind: 'allow_always' },
          { optionId: 'no', name: 'Reject', kind: 'reject_once' },
        ],
      }),
    question: (message, properties) =>
      unanswered('elicitation/create', {
        sessionId,
        mode: 'form',
        message,
        requestedSchema: { type: 'object', properties },
      }),
  };
}

const ANSWERS = {
  initialize: () => ({ protocolVersion: 1, agentCapabilities: {} }),
  'session/new': () => ({
    sessionId: 'scene',
    configOptions: [
      select('mode', 'Mode', ['Accept edits', 'Plan']),
      select('model', 'Model', ['Default model', 'Fast model']),
    ],
  }),
  async 'session/prompt'({ sessionId, prompt }) {
    const agent = stage(sessionId);
    agent.update('available_commands_update', {
      availableCommands: [
        { name: 'compact', description: 'Shorten the conversation so far' },
        { name: 'review', description: 'Review the changes' },
      ],
    });
    await SCENES[prompt[0].text].play(agent);
    return { stopReason: 'end_turn' };
  },
};

createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (!ANSWERS[method]) return;
  try {
    write({ id, result: await ANSWERS[method](params) });
  } catch ({ message }) {
    write({ id, error: { code: -32603, message } });
  }
});
