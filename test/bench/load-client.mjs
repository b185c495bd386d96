// A load client for flood-agent.mjs. It checks text, not frames, so a hub may merge or split chunks.
import { once } from 'node:events';
import WebSocket from 'ws';

const RECORD_LENGTH = 40;
const FILLER = ' lorem ipsum.. ';
const nowMicros = () => (performance.timeOrigin + performance.now()) * 1000;

/** What a client must receive for a prompt such as "mixed 1000". */
export function expectationOf(prompt) {
  const [kind, count] = prompt.split(' ');
  const updates = Number(count);
  if (kind !== 'mixed') return { updates, records: updates, toolCalls: 0 };
  const [rounds, rest] = [Math.floor(updates / 20), updates % 20];
  return { updates, records: rounds * 16 + Math.min(rest, 16), toolCalls: rounds + (rest > 16 ? 1 : 0) };
}

/** One turn as one client saw it. */
export class Transcript {
  records = 0;
  toolCalls = 0;
  faults = 0;
  lastAt = 0;
  latenciesMicros = [];
  #next = 0;
  #partial = '';

  constructor(prompt) {
    this.expected = expectationOf(prompt);
    this.timed = prompt.startsWith('paced');
  }

  get complete() {
    return this.faults === 0 && this.records === this.expected.records && this.toolCalls === this.expected.toolCalls;
  }

  add(update) {
    if (update.sessionUpdate === 'tool_call') this.toolCalls++;
    else if (update.sessionUpdate === 'agent_message_chunk') this.#addText(update.content.text);
    else return;
    this.lastAt = performance.now();
  }

  #addText(chunk) {
    const text = this.#partial + chunk;
    let at = 0;
    for (; at + RECORD_LENGTH <= text.length; at += RECORD_LENGTH) {
      const sequence = Number(text.slice(at, at + 8));
      if (sequence !== this.#next || !text.startsWith(FILLER, at + 25)) this.faults++;
      if (this.timed) this.latenciesMicros.push(nowMicros() - Number(text.slice(at + 9, at + 25)));
      this.#next = sequence + 1;
      this.records++;
    }
    this.#partial = text.slice(at);
  }
}

/** JSON-RPC over any transport: `{ send, pause, resume, close }`, which calls `receive` with each message. */
export class LoadClient {
  transcript = new Transcript('flood 0');
  bytes = 0;
  closed = false;
  #pending = new Map();
  static #nextId = 1;

  constructor(transport) {
    this.transport = transport;
  }

  expect(prompt) {
    this.transcript = new Transcript(prompt);
  }

  request(method, params) {
    const id = LoadClient.#nextId++;
    return new Promise((resolve, reject) => {
      this.#pending.set(id, { resolve, reject });
      this.transport.send(JSON.stringify({ jsonrpc: '2.0', id, method, params }));
    });
  }

  receive(json) {
    const message = JSON.parse(json);
    this.bytes += json.length;
    if (message.method === 'session/update') return this.transcript.add(message.params.update);
    const pending = message.method === undefined && this.#pending.get(message.id);
    if (!pending) return;
    this.#pending.delete(message.id);
    if (message.error) pending.reject(new Error(JSON.stringify(message.error)));
    else pending.resolve(message.result);
  }
}

/** A client on a pair of streams, with one message on each line. */
export function connectStreams(input, output) {
  const client = new LoadClient({ send: (json) => output.write(`${json}\n`), close: () => output.end() });
  let unfinished = '';
  input.setEncoding('utf8').on('data', (text) => {
    const lines = (unfinished + text).split('\n');
    unfinished = lines.pop();
    for (const line of lines) client.receive(line);
  });
  input.on('close', () => (client.closed = true)).on('error', () => {});
  return client;
}

export async function connectWebSocket(url, headers, clientCapabilities = {}) {
  const socket = new WebSocket(url, { headers, perMessageDeflate: false });
  const client = new LoadClient({
    send: (json) => socket.send(json),
    pause: () => socket.pause(),
    resume: () => socket.resume(),
    close: () => socket.terminate(),
  });
  socket.on('message', (data) => client.receive(data.toString()));
  socket.on('close', () => (client.closed = true)).on('error', () => (client.closed = true));
  await once(socket, 'open');
  await client.request('initialize', { protocolVersion: 1, clientCapabilities });
  return client;
}
