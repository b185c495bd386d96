// A scripted stand-in for the Anthropic Messages API, for driving the real
// Claude Code binary in tests. Loopback only, no dependencies, Node 20+.

import { setTimeout as sleep } from 'node:timers/promises';
import { sendJson, startStubServer } from './server.mjs';

/**
 * @typedef {string
 *   | {type: 'text', text: string}
 *   | {type: 'thinking', thinking: string}
 *   | {type: 'tool_use', name: string, input?: object, id?: string}} Block
 *
 * @typedef {Block | Block[]
 *   | {content: Block[], delayMs?: number, chunkSize?: number, chunkDelayMs?: number,
 *      dropAfterChunks?: number, until?: Promise<void>, stopReason?: string, stopDetails?: object, usage?: object}
 *   | {status: number, message?: string, headers?: Record<string, string>, delayMs?: number}} Reply
 *
 * @typedef {object} StubRequest
 * @property {'turn' | 'side' | 'count_tokens' | 'other'} kind Only 'turn' reaches `respond`.
 * @property {string} method
 * @property {string} path
 * @property {import('node:http').IncomingHttpHeaders} headers
 * @property {any} body The parsed JSON body.
 * @property {string | undefined} agentId Set when a subagent is asking.
 * @property {string[]} tools Names of the tools on offer.
 * @property {string} text All text since the last assistant message, Claude Code's reminders included.
 * @property {any[]} toolResults The tool_result blocks since the last assistant message.
 * @property {boolean} aborted The caller hung up before the reply was complete.
 */

const ERROR_TYPES = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  403: 'permission_error',
  404: 'not_found_error',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};

/**
 * Starts the stub on a free loopback port. `respond` is asked for each assistant
 * message of a conversation; requests that offer no tools (titles and the like)
 * and token counts are answered here. The summary request of /compact does offer
 * tools, so it reaches `respond`. If `respond` throws, the caller gets a 400: Claude
 * Code then tries its fallback models once each and reports it, without backing off.
 * Ids count from 1 per stub, so keep one stub for the life of a resumed conversation.
 *
 * @param {(request: StubRequest) => Reply | Promise<Reply>} respond
 * @returns {Promise<{url: string, close: () => Promise<void>, requests: StubRequest[]}>}
 */
export async function startAnthropicStub(respond) {
  const requests = [];
  const counters = { msg: 0, toolu: 0 };
  const nextId = (prefix) => `${prefix}_stub${String(++counters[prefix]).padStart(4, '0')}`;

  async function serve(req, res, signal) {
    const request = await readRequest(req);
    requests.push(request);
    signal.addEventListener('abort', () => (request.aborted = !res.writableEnded));

    if (request.kind === 'other') return req.method === 'HEAD' ? res.end() : sendError(res, { status: 404 });
    if (request.kind === 'count_tokens') return sendJson(res, 200, { input_tokens: tokens(request.body) });

    let reply = request.kind === 'side' ? sideReply(request.body) : await respond(request);
    if (reply == null) throw new Error('respond() returned nothing');
    if (!reply.content && !reply.status) reply = { content: [reply].flat() };
    if (reply.delayMs) await sleep(reply.delayMs, undefined, { signal });
    if (reply.status) return sendError(res, reply);

    const content = reply.content.map((block) => completeBlock(block, nextId));
    const message = {
      id: nextId('msg'),
      type: 'message',
      role: 'assistant',
      model: request.body.model,
      content,
      stop_reason: reply.stopReason ?? (content.some((b) => b.type === 'tool_use') ? 'tool_use' : 'end_turn'),
      stop_sequence: null,
      stop_details: reply.stopDetails,
      usage: reply.usage ?? { input_tokens: tokens(request.body), output_tokens: tokens(content) },
    };
    return request.body.stream ? sendStream(res, message, reply, signal) : sendJson(res, 200, message);
  }

  function handle(req, res) {
    const hangUp = new AbortController();
    res.on('close', () => hangUp.abort());
    return serve(req, res, hangUp.signal);
  }

  return { ...(await startStubServer(handle, (res, message) => sendError(res, { status: 400, message }))), requests };
}

/** The whole environment for a `claude` that talks only to the stub and keeps its state under `home`. */
export function claudeEnv(url, home) {
  return {
    PATH: process.env.PATH ?? '/usr/bin:/bin',
    HOME: home,
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: 'stub-key-not-real',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  };
}

async function readRequest(req) {
  const chunks = [];
  for await (const chunk of req) chunks.push(chunk);
  const path = req.url.split('?')[0];
  const isMessages = req.method === 'POST' && path.startsWith('/v1/messages');
  const body = isMessages ? JSON.parse(Buffer.concat(chunks).toString()) : {};
  const tools = (body.tools ?? []).map((tool) => tool.name);
  const messages = body.messages ?? [];
  const fresh = messages
    .slice(messages.findLastIndex((m) => m.role === 'assistant') + 1)
    .flatMap((m) => (typeof m.content === 'string' ? [{ type: 'text', text: m.content }] : m.content));

  let kind = 'other';
  if (isMessages) kind = path.endsWith('/count_tokens') ? 'count_tokens' : tools.length ? 'turn' : 'side';
  return {
    kind,
    method: req.method,
    path,
    headers: req.headers,
    body,
    agentId: req.headers['x-claude-code-agent-id'],
    tools,
    text: fresh.flatMap((b) => (b.type === 'text' ? [b.text] : [])).join('\n'),
    toolResults: fresh.filter((b) => b.type === 'tool_result'),
    aborted: false,
  };
}

function sideReply(body) {
  const schema = body.output_config?.format?.schema;
  return schema ? JSON.stringify(sampleOf(schema)) : 'Stub reply';
}

function sampleOf(schema) {
  if (schema.enum) return schema.enum[0];
  if (schema.type !== 'object')
    return { string: 'Stub title', boolean: false, number: 0, integer: 0, array: [] }[schema.type] ?? null;
  return Object.fromEntries(Object.entries(schema.properties ?? {}).map(([key, value]) => [key, sampleOf(value)]));
}

function completeBlock(block, nextId) {
  if (typeof block === 'string') return { type: 'text', text: block };
  if (block.type === 'thinking') return { signature: 'c3R1Yg==', ...block };
  if (block.type === 'tool_use')
    return { type: 'tool_use', id: block.id ?? nextId('toolu'), name: block.name, input: block.input ?? {} };
  return block;
}

/** How a block streams: its empty opening, its payload, and the delta type and field that carry the payload. */
function streamParts(block) {
  if (block.type === 'tool_use')
    return [{ ...block, input: {} }, JSON.stringify(block.input), 'input_json_delta', 'partial_json'];
  if (block.type === 'thinking')
    return [{ ...block, thinking: '', signature: '' }, block.thinking, 'thinking_delta', 'thinking'];
  return [{ ...block, text: '' }, block.text, 'text_delta', 'text'];
}

async function sendStream(
  res,
  message,
  { chunkSize = Infinity, chunkDelayMs = 0, dropAfterChunks = Infinity, until },
  signal,
) {
  const send = (type, data) => res.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`);
  const { content, stop_reason, stop_details, usage } = message;
  res.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-cache' });
  send('message_start', {
    message: { ...message, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } },
  });
  for (const [index, block] of content.entries()) {
    const [opening, payload, type, field] = streamParts(block);
    const characters = [...payload];
    send('content_block_start', { index, content_block: opening });
    for (let at = 0; at < characters.length; at += chunkSize) {
      send('content_block_delta', { index, delta: { type, [field]: characters.slice(at, at + chunkSize).join('') } });
      if (chunkDelayMs) await sleep(chunkDelayMs, undefined, { signal });
      if (--dropAfterChunks <= 0) return res.socket.end();
    }
    await until;
    if (block.signature)
      send('content_block_delta', { index, delta: { type: 'signature_delta', signature: block.signature } });
    send('content_block_stop', { index });
  }
  send('message_delta', {
    delta: { stop_reason, stop_details, stop_sequence: null },
    usage: { output_tokens: usage.output_tokens },
  });
  send('message_stop', {});
  res.end();
}

function sendError(res, { status, message = `stub error ${status}`, headers }) {
  sendJson(res, status, { type: 'error', error: { type: ERROR_TYPES[status] ?? 'api_error', message } }, headers);
}

const tokens = (value) => Math.ceil(JSON.stringify(value).length / 4);
