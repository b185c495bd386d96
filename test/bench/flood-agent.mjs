#!/usr/bin/env node
// A minimal ACP v1 stdio agent whose prompt text selects a load:
//   flood N        N text chunks, as fast as stdout drains
//   mixed N        N updates; of every 20, 16 are chunks, 3 are one tool call's life and 1 is a plan
//   paced N RATE   N text chunks at RATE per second, one write each
// Every chunk is one 40-character record: "<sequence> <wall clock in microseconds> <filler>".
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { setTimeout as sleep, setImmediate as yieldToLoop } from 'node:timers/promises';

const UPDATES_PER_WRITE = 200;
const MAX_UPDATES = 10_000_000;
const TOOL_OUTPUT = 'export const answer = 42; // a line of tool output\n'.repeat(10);
const PLAN = ['Read the code', 'Change it', 'Run the tests'].map((content) => ({
  content,
  priority: 'medium',
  status: 'pending',
}));

const turns = new Map();
const nowMicros = () => Math.round((performance.timeOrigin + performance.now()) * 1000);
const encode = (message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`;
const encodeUpdate = (sessionId, update) => encode({ method: 'session/update', params: { sessionId, update } });

// Built by hand so that the agent is never the bottleneck.
function encodeChunk(sessionId, sequence, micros) {
  const text = `${String(sequence).padStart(8, '0')} ${micros} lorem ipsum.. `;
  return `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":${JSON.stringify(sessionId)},"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"${text}"}}}}\n`;
}

function nonTextUpdate(index, turnId) {
  const toolCallId = `call-${turnId}-${Math.floor(index / 20)}`;
  switch (index % 20) {
    case 16:
      return { sessionUpdate: 'tool_call', toolCallId, title: 'Read src/index.ts', kind: 'read', status: 'pending' };
    case 17:
      return { sessionUpdate: 'tool_call_update', toolCallId, status: 'in_progress' };
    case 18: {
      const content = [{ type: 'content', content: { type: 'text', text: TOOL_OUTPUT } }];
      return { sessionUpdate: 'tool_call_update', toolCallId, status: 'completed', content };
    }
    case 19:
      return { sessionUpdate: 'plan', entries: PLAN };
    default:
      return undefined;
  }
}

async function burst(sessionId, count, mixed, signal) {
  const turnId = randomUUID().slice(0, 8);
  let sequence = 0;
  for (let index = 0; index < count && !signal.aborted; ) {
    const micros = String(nowMicros());
    let lines = '';
    for (const end = Math.min(count, index + UPDATES_PER_WRITE); index < end; index++) {
      const update = mixed && nonTextUpdate(index, turnId);
      lines += update ? encodeUpdate(sessionId, update) : encodeChunk(sessionId, sequence++, micros);
    }
    await (process.stdout.write(lines) ? yieldToLoop() : once(process.stdout, 'drain'));
  }
}

async function paced(sessionId, count, perSecond, signal) {
  const start = performance.now();
  for (let sequence = 0; sequence < count && !signal.aborted; sequence++) {
    const wait = start + (sequence * 1000) / perSecond - performance.now();
    if (wait > 0) await sleep(wait);
    if (!process.stdout.write(encodeChunk(sessionId, sequence, nowMicros()))) await once(process.stdout, 'drain');
  }
}

async function prompt({ sessionId, prompt: blocks }) {
  const text = blocks.map((block) => block.text ?? '').join(' ');
  const [, kind, count, rate = 100] = /\b(flood|mixed|paced) (\d+)(?: ([1-9]\d*))?/.exec(text) ?? [];
  const total = Math.min(Number(count), MAX_UPDATES);
  const turn = new AbortController();
  turns.set(sessionId, turn);
  if (kind === 'paced') await paced(sessionId, total, Number(rate), turn.signal);
  else if (kind) await burst(sessionId, total, kind === 'mixed', turn.signal);
  turns.delete(sessionId);
  return { stopReason: turn.signal.aborted ? 'cancelled' : 'end_turn' };
}

const handlers = new Map([
  [
    'initialize',
    () => ({
      protocolVersion: 1,
      agentCapabilities: {},
      authMethods: [],
      agentInfo: { name: 'flood-agent', version: '1.0.0' },
    }),
  ],
  ['session/new', () => ({ sessionId: randomUUID() })],
  ['session/prompt', prompt],
  ['session/cancel', ({ sessionId }) => turns.get(sessionId)?.abort()],
]);

async function handle({ id, method, params }) {
  if (method === undefined) return;
  const handler = handlers.get(method);
  const outcome = handler
    ? { result: (await handler(params)) ?? {} }
    : { error: { code: -32601, message: `Method not found: ${method}` } };
  if (id !== undefined) process.stdout.write(encode({ id, ...outcome }));
}

process.stdout.on('error', () => process.exit(0));
createInterface({ input: process.stdin })
  .on('line', (line) => line.trim() && handle(JSON.parse(line)))
  .on('close', () => process.exit(0));
