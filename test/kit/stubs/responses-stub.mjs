// A scripted stand-in for the OpenAI Responses API, enough to drive the real Codex binary
// on loopback. No dependencies; Node 20 or later.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { sendJson, startStubServer } from './server.mjs';

/**
 * Starts the stub. `respond(request)` (may be async) scripts one model response and returns
 * either an HTTP error, `{ status, body?, headers? }`, or an array of output items:
 *
 *   { text, phase?, finalText? }        assistant message; `finalText` differs from the deltas
 *   { reasoning }                       reasoning summary
 *   { call, args, namespace?, id? }     function call
 *   { custom, input, namespace?, id? }  custom tool call (apply_patch, exec)
 *   { raw }                             any other output item, sent as given
 *   { fail: { code, message } }         ends the stream with response.failed
 *
 * `text` and `reasoning` take a string or an array of chunks. Any item also takes `delayMs`
 * (pause before the item), `chunkDelayMs` (pause between chunks) and `hang: true` (leave the
 * item unfinished and the connection open until Codex drops it), or `until`, a promise that its end waits for.
 *
 * `request` is `{ method, path, headers, body, threadId, userText, toolOutput }`: `userText` is
 * the newest user message, `toolOutput` the newest tool result that follows it, if any.
 */
export async function startResponsesStub(respond) {
  const requests = [];
  let serial = 0;
  const newId = (prefix) => `${prefix}_${++serial}`;

  async function handle(req, res) {
    const chunks = [];
    for await (const chunk of req) chunks.push(chunk);
    if (req.method !== 'POST' || !req.url.endsWith('/responses')) {
      return sendError(res, { status: 404 });
    }
    const request = describe(req, JSON.parse(Buffer.concat(chunks).toString()));
    requests.push(request);
    const reply = await respond(request);
    return Array.isArray(reply) ? stream(res, reply, newId) : sendError(res, reply);
  }

  const server = await startStubServer(handle, (res, message) => sendJson(res, 400, { error: { message } }));
  return { ...server, url: `${server.url}/v1`, requests };
}

/** Makes `dir` a home directory whose Codex talks to `url`; returns the env to add to PATH. */
export function writeCodexHome(dir, url) {
  const codexHome = join(dir, '.codex');
  const tmp = join(dir, 'tmp');
  mkdirSync(codexHome, { recursive: true });
  mkdirSync(tmp, { recursive: true });
  writeFileSync(
    join(codexHome, 'config.toml'),
    `model_provider = "stub"

[model_providers.stub]
name = "stub"
base_url = ${JSON.stringify(url)}
env_key = "STUB_API_KEY"
request_max_retries = 0
stream_max_retries = 0

# Left on, Codex fetches its plugin catalogue from GitHub at startup.
[features]
plugins = false

[analytics]
enabled = false
`,
  );
  // Codex warns and skips its PATH aliases when CODEX_HOME lies inside TMPDIR.
  return { HOME: dir, CODEX_HOME: codexHome, TMPDIR: tmp, STUB_API_KEY: 'made-up-key' };
}

function describe(req, body) {
  const input = body.input ?? [];
  const userAt = input.findLastIndex((item) => item.role === 'user');
  const result = input.slice(userAt + 1).findLast((item) => item.type?.endsWith('_call_output'));
  const toText = (value) => (Array.isArray(value) ? value.map((part) => part.text ?? '').join('') : value);
  return {
    method: req.method,
    path: req.url,
    headers: req.headers,
    body,
    threadId: req.headers['thread-id'],
    userText: toText(input[userAt]?.content) ?? '',
    toolOutput: toText(result?.output),
  };
}

function sendError(res, { status, body, headers }) {
  res.writeHead(status, { 'content-type': 'application/json', ...headers });
  res.end(JSON.stringify(body ?? { error: { message: `stub: HTTP ${status}` } }));
}

async function stream(res, specs, newId) {
  let sequence = 0;
  const send = (type, fields) => {
    const data = JSON.stringify({ type, sequence_number: sequence++, ...fields });
    if (!res.destroyed) res.write(`event: ${type}\ndata: ${data}\n\n`);
  };
  const id = newId('resp');
  const output = [];
  res.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-cache' });
  send('response.created', { response: { id, status: 'in_progress' } });

  for (const [output_index, spec] of specs.entries()) {
    if (spec.delayMs) await sleep(spec.delayMs);
    if (spec.fail) {
      send('response.failed', { response: { id, status: 'failed', error: spec.fail } });
      return res.end();
    }
    const { added, done, events = [], deltaEvent, chunks = [] } = expand(spec, newId);
    const at = { output_index, item_id: done.id };
    send('response.output_item.added', { output_index, item: added ?? done });
    for (const [type, fields] of events) send(type, { ...at, ...fields });
    for (const [index, delta] of chunks.entries()) {
      if (index > 0 && spec.chunkDelayMs) await sleep(spec.chunkDelayMs);
      if (res.destroyed) return;
      send(deltaEvent[0], { ...at, ...deltaEvent[1], delta });
    }
    if (spec.hang) return;
    await spec.until;
    send('response.output_item.done', { output_index, item: done });
    output.push(done);
  }
  const usage = { input_tokens: 100, output_tokens: 20, total_tokens: 120 };
  send('response.completed', { response: { id, status: 'completed', output, usage } });
  res.end();
}

function expand(spec, newId) {
  if (spec.text !== undefined) {
    const chunks = [spec.text].flat();
    const item = { type: 'message', id: newId('msg'), role: 'assistant', phase: spec.phase };
    const text = spec.finalText ?? chunks.join('');
    return {
      added: { ...item, content: [] },
      deltaEvent: ['response.output_text.delta', { content_index: 0 }],
      chunks,
      done: { ...item, content: [{ type: 'output_text', text }] },
    };
  }
  if (spec.reasoning !== undefined) {
    const chunks = [spec.reasoning].flat();
    const item = { type: 'reasoning', id: newId('rs') };
    const part = { type: 'summary_text', text: chunks.join('') };
    return {
      added: { ...item, summary: [] },
      events: [['response.reasoning_summary_part.added', { summary_index: 0, part: { ...part, text: '' } }]],
      deltaEvent: ['response.reasoning_summary_text.delta', { summary_index: 0 }],
      chunks,
      done: { ...item, summary: [part] },
    };
  }
  if (spec.raw) return { done: spec.raw };
  const call = { call_id: spec.id ?? newId('call'), namespace: spec.namespace };
  if (spec.call) {
    const item = { type: 'function_call', id: newId('fc'), name: spec.call, ...call };
    return { done: { ...item, arguments: JSON.stringify(spec.args ?? {}) } };
  }
  if (spec.custom) {
    const item = { type: 'custom_tool_call', id: newId('ctc'), name: spec.custom, ...call };
    return { done: { ...item, input: spec.input } };
  }
  throw new Error(`unknown output item: ${JSON.stringify(spec)}`);
}
