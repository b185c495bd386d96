import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type * as acp from '@agentclientprotocol/sdk/unstable';

/** Milliseconds between the script's beats. */
const PACE = Number(process.env.DEMO_PACE_MS ?? 250);

const STEPS = [
  ['Find where greetings are made', 'Finding where greetings are made'],
  ['Propose a fix', 'Proposing a fix'],
  ['Greet a missing name politely', 'Editing greet.ts'],
  ['Run the tests', 'Running the tests'],
];

const SCOUT_STEPS = [
  ['Search for callers', 'Searching for callers'],
  ['Read greet.ts', 'Reading greet.ts'],
];

const PLAN = `# Greet a missing name politely

\`greet('')\` returns **"Hello, !"** today.

1. Trim the name.
2. Fall back to \`there\` when nothing is left.
3. Run the tests.
`;

const BEFORE = `export function greet(name: string) {
  return 'Hello, ' + name + '!';
}
`;

const AFTER = `export function greet(name: string) {
  const who = name.trim() || 'there';
  return 'Hello, ' + who + '!';
}
`;

const output = (text: string): acp.ToolCallContent[] => [
  { type: 'content', content: { type: 'text', text }, _meta: { acphub: { verbatim: true } } },
];

function stage(client: acp.AgentContext, sessionId: string, steps: string[][], signal: AbortSignal) {
  const send = async (update: acp.SessionUpdate, beats = 1) => {
    await client.notify('session/update', { sessionId, update });
    await sleep(PACE * beats, undefined, { signal });
  };
  return {
    send,
    async say(text: string) {
      const messageId = randomUUID();
      for (const word of text.split(/(?<= )/)) {
        await send({ sessionUpdate: 'agent_message_chunk', messageId, content: { type: 'text', text: word } }, 0.06);
      }
    },
    reach(step: number, started = true) {
      const entries = steps.map(([content = '', activeForm], index): acp.PlanEntry => {
        const status = index < step ? 'completed' : index === step && started ? 'in_progress' : 'pending';
        return { content, status, priority: 'medium', _meta: { acphub: { activeForm } } };
      });
      return send({ sessionUpdate: 'plan', entries });
    },
    async call(call: Omit<acp.ToolCall, 'toolCallId'>, result?: string) {
      const toolCallId = randomUUID();
      await send({ sessionUpdate: 'tool_call', toolCallId, status: 'in_progress', ...call });
      await send(
        {
          sessionUpdate: 'tool_call_update',
          toolCallId,
          status: 'completed',
          content: result ? output(result) : undefined,
        },
        0,
      );
    },
  };
}

export async function playDemo(client: acp.AgentContext, sessionId: string, signal: AbortSignal) {
  const { send, say, reach, call } = stage(client, sessionId, STEPS, signal);
  const path = join(process.cwd(), 'src/greet.ts');

  await say('This is the **demo agent**. It plays a script: it calls no model and touches no file.');
  await reach(0);
  const scoutId = randomUUID();
  const scout = stage(client, scoutId, SCOUT_STEPS, signal);
  await send(
    { sessionUpdate: 'subagent_update', sessionId: scoutId, title: 'Scout the code', state: { state: 'running' } },
    0,
  );
  await scout.reach(0);
  await scout.call({ kind: 'search', title: 'Search for greet(' }, 'src/greet.ts:1\nsrc/welcome.ts:12');
  await scout.reach(1);
  await scout.call({ kind: 'read', title: 'Read src/greet.ts' }, BEFORE);
  await scout.reach(2);
  await scout.say('`greet` has one caller, and it may pass an empty name.');
  await send(
    { sessionUpdate: 'subagent_update', sessionId: scoutId, state: { state: 'idle', stopReason: 'end_turn' } },
    0,
  );

  await reach(1);
  await send({ sessionUpdate: 'plan_update', plan: { type: 'markdown', planId: randomUUID(), content: PLAN } }, 0);
  await reach(2);
  await call({
    kind: 'edit',
    title: 'Edit src/greet.ts',
    content: [{ type: 'diff', path, oldText: BEFORE, newText: AFTER }],
  });

  await reach(3);
  const toolCallId = randomUUID();
  const { outcome } = await client.request('session/request_permission', {
    sessionId,
    toolCall: { toolCallId, kind: 'execute', title: 'npm test', rawInput: { command: 'npm test' } },
    options: [
      { optionId: 'allow', name: 'Allow', kind: 'allow_once' },
      { optionId: 'reject', name: 'Reject', kind: 'reject_once' },
    ],
  });
  const allowed = outcome.outcome === 'selected' && outcome.optionId === 'allow';
  const content = allowed ? output('✓ greets by name\n✓ greets a missing name\n\n2 passed (scripted)') : undefined;
  await send({ sessionUpdate: 'tool_call_update', toolCallId, status: allowed ? 'completed' : 'failed', content });
  await reach(allowed ? 4 : 3, false);
  const verdict = allowed
    ? 'The fix is in and the tests pass.'
    : 'The fix is in, but the tests were not allowed to run.';
  await say(`${verdict} That is the whole demo: choose a real agent for real work.`);
}
