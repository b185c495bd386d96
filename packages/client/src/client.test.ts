// The client against a socket that the test plays the hub on. The clock is fake, so nothing here waits.
import { CloseCode, ErrorCode, initialState } from '@acphub/protocol';
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { connect, HubClient } from './client.ts';

const sockets = vi.hoisted(() => []);
vi.mock('#websocket', () => ({
  openWebSocket: () => sockets[sockets.push(new FakeSocket()) - 1],
  dropWebSocket: (socket) => socket.close(),
}));

beforeEach(() => vi.useFakeTimers());
afterEach(() => [vi.useRealTimers(), sockets.splice(0)]);

const ADDRESS = { url: 'http://hub.test', token: 'made-up' };
const UNAVAILABLE = { code: ErrorCode.unavailable, message: 'The storage is away.' };
const LOST = 1006;
const LONGEST_BACKOFF_MS = 3000;

const pass = (ms = 0) => vi.advanceTimersByTimeAsync(ms);

class FakeSocket {
  readyState = 0;
  sent = [];

  send(json) {
    this.sent.push(JSON.parse(json));
  }

  close() {
    this.readyState = 3;
  }

  /** The parameters of each request of this method so far. */
  asked(method) {
    return this.sent.flatMap((message) => (message.method === method ? message.params : []));
  }

  deliver(message) {
    this.onmessage({ data: JSON.stringify({ jsonrpc: '2.0', ...message }) });
    return pass();
  }

  async answer(method, result, error) {
    await pass();
    return this.deliver({ id: this.sent.findLast((message) => message.method === method).id, result, error });
  }

  accept() {
    this.readyState = 1;
    this.onopen();
  }

  async drop(code, reason = '') {
    await pass();
    this.close();
    this.onclose({ code, reason });
    await pass();
  }
}

/** Lets the client's next attempt succeed. */
async function nextSocket() {
  await pass(sockets.length > 0 ? LONGEST_BACKOFF_MS : 0);
  const socket = sockets.at(-1);
  socket.accept();
  await socket.answer('initialize', { _meta: { acphub: { client: 'me' } } });
  return socket;
}

async function connected(options) {
  const client = new HubClient({ ...ADDRESS, ...options });
  onTestFinished(() => client.close());
  return { client, socket: await nextSocket() };
}

const position = (seq, journal = 'journal') => ({ journal, seq });
const snapshot = (...entries) => ({ state: initialState, entries, earlier: 0 });
const said = (text) => ({
  type: 'update',
  update: { sessionUpdate: 'agent_message_chunk', messageId: 'm', content: { type: 'text', text } },
});
const events = (after, ...events) => ({ method: '_acphub/events', params: { sessionId: 's', after, events } });
const textIn = (session) => session.view.get().entries.map(({ update }) => update.content.text);

async function opened() {
  const { client, socket } = await connected();
  const opening = client.open('s');
  await socket.answer('_acphub/attach', { position: position(5), snapshot: snapshot(said('a')) });
  return { client, socket, session: await opening };
}

describe('the link', () => {
  test('comes back as the same sender, and is still away if it was', async () => {
    const { client, socket } = await connected();
    client.setAway(true);
    await socket.drop(LOST);
    expect(client.status.get()).toMatchObject({ state: 'connecting', error: { code: ErrorCode.unavailable } });
    const next = await nextSocket();
    expect(client.status.get().state).toBe('open');
    expect(next.asked('initialize')).toEqual(socket.asked('initialize'));
    expect(next.asked('_acphub/away')).toEqual([{ away: true }]);
  });

  test('is pinged after two silent heartbeats, and given up after three', async () => {
    const { client, socket } = await connected({ heartbeatMs: 100 });
    await pass(200);
    expect([socket.sent.at(-1).method, client.status.get().state]).toEqual(['_acphub/ping', 'open']);
    await pass(100);
    expect(client.status.get().error.message).toContain('gone silent');
  });

  test('stays closed once the token is refused, and its sessions end', async () => {
    const { client, socket, session } = await opened();
    await socket.drop(CloseCode.unauthorized, 'Revoked.');
    await pass(60_000);
    expect([client.status.get().state, session.view.get().ended.message, sockets.length]).toEqual([
      'closed',
      'Revoked.',
      1,
    ]);
  });

  test('options that the hub refuses fail the connection, and do not leave it waiting', async () => {
    const connecting = connect({ ...ADDRESS, env: { 'A=B': 'c' } }).catch((error) => error.message);
    await pass();
    sockets[0].accept();
    await sockets[0].answer('initialize', undefined, { code: ErrorCode.invalidParams, message: 'Bad env.' });
    expect([await connecting, sockets[0].readyState]).toEqual(['Bad env.', 3]);
  });
});

describe('a session', () => {
  test('resumes after its last event, and so has each event once', async () => {
    const { socket, session } = await opened();
    const heard = [];
    session.onEvent(({ update }) => heard.push(update.content.text));
    await socket.deliver(events(5, said('b'), said('c')));
    await socket.drop(LOST);
    const next = await nextSocket();
    expect(next.asked('_acphub/attach')).toEqual([{ sessionId: 's', after: position(7) }]);
    await next.answer('_acphub/attach', { position: position(7) });
    await next.deliver(events(7, said('d')));
    expect([textIn(session), heard, session.seq]).toEqual([['abcd'], ['b', 'c', 'd'], 8]);
  });

  test('starts again from a snapshot if the hub does not know its position', async () => {
    const { socket, session } = await opened();
    await socket.drop(LOST);
    const next = await nextSocket();
    await next.answer('_acphub/attach', { position: position(2, 'another'), snapshot: snapshot(said('z')) });
    expect([textIn(session), session.seq]).toEqual([['z'], 2]);
  });

  test('that is opened again ignores the events that were on their way to the earlier one', async () => {
    const { client, socket, session } = await opened();
    const opening = client.open('s');
    await socket.deliver(events(5, said('b')));
    await socket.answer('_acphub/attach', { position: position(6), snapshot: snapshot(said('ab')) });
    expect([textIn(await opening), session.view.get().ended.code]).toEqual([['ab'], ErrorCode.cancelled]);
  });

  test("waits for the hub's storage while it is open, and asks no more once it is closed", async () => {
    const { socket, session } = await opened();
    await socket.drop(LOST);
    const next = await nextSocket();
    for (let refusals = 0; refusals < 4; refusals++) {
      await pass(1000);
      await next.answer('_acphub/attach', undefined, UNAVAILABLE);
    }
    expect(session.view.get().ended).toBeUndefined();
    session.close();
    await pass(5000);
    expect(next.asked('_acphub/attach')).toHaveLength(4);
  });

  test('cannot be opened after three refusals', async () => {
    const { client, socket } = await connected();
    const opening = client.open('s').catch((error) => error.message);
    for (let refusals = 0; refusals < 3; refusals++) {
      await socket.answer('_acphub/attach', undefined, UNAVAILABLE);
      await pass(1000);
    }
    expect([await opening, socket.asked('_acphub/attach').length]).toEqual([UNAVAILABLE.message, 3]);
  });
});

test("the overview waits for the hub's storage too, and shows no partial list meanwhile", async () => {
  const { client, socket } = await connected();
  const overview = client.overview();
  const [older, newer] = [1, 2].map((updatedAt) => ({ id: `s${updatedAt}`, updatedAt }));
  const change = (params) => socket.deliver({ method: '_acphub/sessions/changed', params });
  await socket.answer('_acphub/sessions', undefined, UNAVAILABLE);
  await change({ sessions: [older], removed: [] });
  expect(overview.get()).toBeUndefined();
  await pass(1000);
  await socket.answer('_acphub/sessions', { sessions: [older] });
  await change({ sessions: [newer], removed: [] });
  expect(overview.get()).toEqual([newer, older]);
});

describe('nothing happens twice', () => {
  test('a prompt whose reply was lost is sent again under the same key, and another prompt has another', async () => {
    const { socket, session } = await opened();
    const outcome = session.prompt('Work');
    await socket.drop(LOST);
    const next = await nextSocket();
    expect(next.asked('_acphub/send')).toEqual(socket.asked('_acphub/send'));
    await next.answer('_acphub/attach', { position: position(5) });
    await next.answer('_acphub/send', { promptId: 'p', disposition: 'started' });
    await next.deliver(
      events(5, { type: 'turn_ended', turnId: 'p', promptIds: ['p'], outcome: { stopReason: 'end_turn' } }),
    );
    expect(await outcome).toEqual({ stopReason: 'end_turn' });

    const again = session.send('Work');
    await next.answer('_acphub/send', { promptId: 'q', disposition: 'started' });
    await again;
    const [first, second] = next.asked('_acphub/send').map(({ key }) => key);
    expect(first).toEqual(expect.any(String));
    expect(second).not.toBe(first);
  });

  test.each([
    ['_acphub/undo', 'a restart, which never began it', CloseCode.restarting, 1],
    ['_acphub/undo', 'a lost link, since it may have run', LOST, 0],
    ['session/prompt', 'a restart, since its turn goes on', CloseCode.restarting, 0],
  ])('%s after %s (%i) is sent again %i times', async (method, _, code, repeats) => {
    const { client, socket } = await connected();
    const reply = client.request(method, { sessionId: 's' }).catch((error) => error.code);
    await socket.drop(code);
    const next = await nextSocket();
    expect(next.asked(method)).toHaveLength(repeats);
    if (repeats > 0) await next.answer(method, {});
    expect(await reply).toEqual(repeats > 0 ? {} : ErrorCode.unavailable);
  });

  test.each([
    ['me', 'taken'],
    ['another', 'Answered already.'],
  ])('an answer whose reply was lost counts only if the ask was closed by this client: %s', async (by, result) => {
    const { socket, session } = await opened();
    await socket.deliver(events(5, { type: 'ask_opened', ask: { kind: 'question', id: 'ask' } }));
    const answered = session.answer('ask', { action: 'decline' }).then(
      () => 'taken',
      (error) => error.message,
    );
    await socket.drop(LOST);
    const next = await nextSocket();
    await next.answer('_acphub/attach', { position: position(6) });
    await next.answer('_acphub/answer', undefined, { code: ErrorCode.conflict, message: 'Answered already.' });
    await next.deliver(events(6, { type: 'ask_closed', askId: 'ask', by: { client: by } }));
    expect(await answered).toBe(result);
  });
});
