// The hub's end of its workers' links.
import { createServer, type IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import {
  type Directory,
  type Env,
  ErrorCode,
  HubError,
  type IncomingCall,
  type Journal,
  type Log,
  messageOf,
  type Roster,
  RpcPeer,
  type WorkerSettings,
} from '@acphub/protocol';
import { type WebSocket, WebSocketServer } from 'ws';
import { z } from 'zod';
import {
  type Call,
  type GatewayTransport,
  type Reply,
  Undelivered,
  versionProblem,
  type WorkerEntry,
} from '../transport.ts';
import { assertNotReserved, type Member, Members, type StoredText } from './members.ts';
import { ownSessions } from './own-sessions.ts';
import { SshTunnel, sshEnvOf } from './ssh-tunnel.ts';
import { FINAL_CLOSE, type Hello, INVITATION_HEADER, LINK_OPTIONS, watchLink } from './wire.ts';

/** How long a worker without a link still counts as ready, so that a restart of either side goes unnoticed. */
const GRACE_MS = 5000;
const SAVE_MS = 60_000;

const UNHEARD = { labels: {}, agents: [], folders: [], capacity: 0, live: 0, busy: 0, draining: false };
const text = z.string().max(4096);
const entryShape = z.object({
  ...{ protocol: z.int(), version: text, holder: text, process: text, defaultAgent: text },
  ...{ capacity: z.int(), live: z.int(), busy: z.int(), draining: z.boolean() },
  ...{ labels: z.record(text, text), agents: z.array(text).max(1000), folders: z.array(text).max(1000) },
});

export interface LinkServerOptions {
  journal: Journal;
  directory: Directory;
  stored: StoredText;
  version: string;
  log: Log;
  /** The hub's own environment, which ssh runs in. */
  environment(): Promise<Env>;
  /** A worker counts as away, or no longer does. */
  onPresence(name: string): void;
}

interface Link {
  webSocket: WebSocket;
  peer: RpcPeer;
  /** From its hello on. */
  entry?: WorkerEntry;
}

export class LinkServer implements GatewayTransport, Roster {
  readonly vouchers: GatewayTransport['vouchers'];
  readonly #options: LinkServerOptions;
  readonly #members: Members;
  readonly #sessions: ReturnType<typeof ownSessions>;
  readonly #webSockets = new WebSocketServer({ noServer: true, ...LINK_OPTIONS });
  readonly #links = new Map<string, Link & { entry: WorkerEntry }>();
  /** The workers that have no link and do not count as away yet. */
  readonly #expected = new Map<string, NodeJS.Timeout>();
  readonly #problems = new Map<string, string>();
  readonly #tunnels = new Map<string, SshTunnel>();
  readonly #arrivals = new Set<(name: string) => void>();
  readonly #saving = setInterval(() => this.#saveEntries(), SAVE_MS).unref();

  constructor(options: LinkServerOptions) {
    this.#options = options;
    this.#members = new Members(options.stored);
    this.#sessions = ownSessions(options.journal, options.directory);
    this.vouchers = this.#sessions.vouchers;
    for (const { name, entry, ssh } of this.#members.all) {
      if (entry) this.#expect(name);
      if (ssh) this.#tunnel(name, ssh).keepUp();
    }
  }

  isAway(name: string): boolean {
    return !this.#links.has(name) && !this.#expected.has(name);
  }

  workers(): WorkerEntry[] {
    return this.#members.all.map(({ name, entry: last, ssh }) => {
      const entry = this.#links.get(name)?.entry ?? last;
      const away = this.isAway(name);
      return {
        ...(entry ?? { ...UNHEARD, holder: '', process: '', defaultAgent: '' }),
        name,
        state: away ? (entry ? 'away' : 'invited') : 'ready',
        problem: away ? (this.#problems.get(name) ?? this.#tunnels.get(name)?.problem) : undefined,
        ssh: ssh?.url,
      };
    });
  }

  async send({ name, process }: WorkerEntry, call: Call): Promise<Reply> {
    const link = this.#links.get(name);
    if (link?.entry.process !== process) throw new Undelivered(ErrorCode.unavailable, `The link to ${name} is down.`);
    return link.peer.request('call', call) as Promise<Reply>;
  }

  async refresh(): Promise<void> {}

  onArrival(listener: (name: string) => void): void {
    this.#arrivals.add(listener);
  }

  invite(name: string, lifeMs: number): ReturnType<Roster['invite']> {
    if (this.#links.has(name))
      throw new HubError(
        ErrorCode.conflict,
        `${name} is linked already, and another machine with that name would replace it. Choose another name, or remove it first.`,
      );
    return this.#members.invite(name, lifeMs);
  }

  async addThroughSsh(name: string, url: string, settings: WorkerSettings, env?: Env): Promise<void> {
    assertNotReserved(name);
    const before = this.#members.get(name);
    if ((before?.entry || before?.ssh) && before.ssh?.url !== url)
      throw new HubError(
        ErrorCode.conflict,
        `There is a worker named ${name} already. Choose another --name, or run \`acphub workers remove ${name}\` first.`,
      );
    const ssh = { url, settings, env: sshEnvOf(env) };
    this.#members.change(name, { ssh, invitation: undefined, credential: undefined });
    const tunnel = this.#tunnel(name, ssh);
    let onArrival = (_: string) => {};
    const arrived = new Promise<void>((resolve) => {
      onArrival = (other) => other === name && resolve();
    });
    this.#arrivals.add(onArrival);
    try {
      await tunnel.open(arrived);
    } catch (error) {
      if (!before?.entry) this.remove(name);
      throw new HubError(ErrorCode.unavailable, this.#problems.get(name) ?? messageOf(error));
    } finally {
      this.#arrivals.delete(onArrival);
      this.#problems.delete(name);
    }
  }

  remove(name: string): void {
    assertNotReserved(name);
    if (!this.#members.get(name))
      throw new HubError(ErrorCode.notFound, `There is no worker "${name}". See \`acphub workers\`.`);
    this.#members.change(name, undefined);
    this.#dismiss(name, FINAL_CLOSE.removed);
    this.#tunnels.get(name)?.close({ linger: true });
    this.#tunnels.delete(name);
    this.#markAway(name);
  }

  /** Says whether the request showed a worker's credential. If so, its socket is taken care of. */
  admit(request: IncomingMessage, socket: Duplex, head: Buffer): boolean {
    const credential = /^Bearer ([\w-]{43})$/.exec(request.headers.authorization ?? '')?.[1];
    if (!credential) return false;
    const known = this.#members.withCredential(credential);
    const member = known ?? this.#members.redeem(String(request.headers[INVITATION_HEADER]), credential);
    if (!member) return false;
    if (!known) {
      this.#dismiss(member.name, FINAL_CLOSE.replaced);
      this.#tunnels.get(member.name)?.close({ linger: true });
    }
    const isStillMember = () => this.#members.withCredential(credential)?.name === member.name;
    this.#accept(member.name, isStillMember, request, socket, head);
    return true;
  }

  /** The workers dial the next hub, and their agents go on meanwhile. */
  close(): void {
    clearInterval(this.#saving);
    this.#saveEntries();
    this.#links.clear();
    for (const timer of this.#expected.values()) clearTimeout(timer);
    for (const tunnel of this.#tunnels.values()) tunnel.close();
    for (const webSocket of this.#webSockets.clients) webSocket.terminate();
    this.#webSockets.close();
  }

  /** ssh has shown which machine this is, and its stream reaches nothing but this link. */
  #tunnel(name: string, ssh: NonNullable<Member['ssh']>): SshTunnel {
    const { journal, environment, log } = this.#options;
    const isStillMember = () => this.#members.get(name)?.ssh?.url === ssh.url;
    const server = createServer((_, response) => response.destroy());
    server.on('upgrade', (request, socket, head) => this.#accept(name, isStillMember, request, socket, head));
    const tunnel = new SshTunnel({
      ...{ name, ssh, hub: journal.id, environment, log },
      onStream: (stream) => server.emit('connection', stream),
    });
    this.#tunnels.get(name)?.close();
    this.#tunnels.set(name, tunnel);
    return tunnel;
  }

  #accept(name: string, isMember: () => boolean, request: IncomingMessage, socket: Duplex, head: Buffer): void {
    this.#webSockets.handleUpgrade(request, socket, head, (webSocket) => {
      const peer = new RpcPeer(
        (json) => webSocket.send(json),
        (call) => this.#serve(name, link, call).then(call.respond, call.fail),
      );
      const link: Link = { webSocket, peer };
      watchLink(webSocket, socket, () => link.entry && Object.assign(link.entry, { heardAt: Date.now() }));
      webSocket.on('message', (data) => {
        if (!link.entry && !isMember()) webSocket.close(FINAL_CLOSE.removed);
        else if (webSocket.readyState === webSocket.OPEN) peer.receive(data.toString());
      });
      webSocket.on('error', ({ message }) => this.#options.log.warn({ worker: name, reason: message }, 'a link broke'));
      webSocket.on('close', () => this.#lose(name, link));
    });
  }

  async #serve(name: string, link: Link, { method, params }: IncomingCall): Promise<unknown> {
    if (method === 'hello') return this.#greet(name, link, params as Hello);
    if (this.#links.get(name) !== link) throw new HubError(ErrorCode.invalidRequest, 'Send "hello" first.');
    if (method === 'describe') return void Object.assign(link.entry ?? {}, entryShape.parse(params));
    return { value: await this.#sessions.serve(name, method, params) };
  }

  #greet(name: string, link: Link, { entry: given, keeper, returning }: Hello) {
    const { version, journal, log } = this.#options;
    const problem = versionProblem({ ...given, name }, version);
    if (problem) {
      this.#problems.set(name, problem);
      throw new HubError(ErrorCode.unavailable, problem);
    }
    const entry: WorkerEntry = { ...entryShape.parse(given), name, state: 'ready', heardAt: Date.now() };
    const [member, other] = [this.#members.get(name), this.#links.get(name)];
    const isOusted = returning && member?.keeper !== undefined && member.keeper !== keeper;
    if (given.name !== name || link.entry || isOusted || (!returning && other && other.entry.holder !== entry.holder))
      return link.webSocket.close(FINAL_CLOSE.replaced);
    if (member?.keeper === keeper) this.#remember(name, entry);
    else this.#members.change(name, { keeper: text.parse(keeper), entry });

    const wasAway = this.isAway(name);
    this.#links.set(name, Object.assign(link, { entry }));
    if (other) this.#end(other);
    this.#problems.delete(name);
    clearTimeout(this.#expected.get(name));
    this.#expected.delete(name);
    log.info({ worker: name, version: entry.version }, 'a worker is linked');
    if (wasAway) this.#options.onPresence(name);
    // The worker has to get its welcome before any call.
    setImmediate(() => {
      for (const listener of this.#arrivals) listener(name);
    });
    return { journal: journal.id };
  }

  #end({ webSocket, peer }: Link, code?: number): void {
    peer.close(new HubError(ErrorCode.unavailable, 'The link is down.'));
    if (code) webSocket.close(code);
    else webSocket.terminate();
  }

  #dismiss(name: string, code: number): void {
    const link = this.#links.get(name);
    if (!link) return;
    this.#end(link, code);
    this.#lose(name, link);
  }

  #lose(name: string, link: Link): void {
    link.peer.close(new HubError(ErrorCode.unavailable, 'The link is down.'));
    if (!link.entry || this.#links.get(name) !== link) return;
    this.#links.delete(name);
    this.#remember(name, link.entry);
    this.#expect(name, GRACE_MS - (Date.now() - (link.entry.heardAt ?? 0)) / 2);
  }

  #expect(name: string, waitMs = GRACE_MS): void {
    this.#expected.set(name, setTimeout(() => this.#markAway(name), Math.max(0, waitMs)).unref());
  }

  #markAway(name: string): void {
    clearTimeout(this.#expected.get(name));
    this.#expected.delete(name);
    this.#options.log.warn({ worker: name }, 'a worker is away');
    this.#options.onPresence(name);
  }

  #saveEntries(): void {
    for (const [name, { entry }] of this.#links) this.#remember(name, entry);
  }

  /** Stores how a worker last described itself. That is only shown to people, so a full disk is no reason to fail. */
  #remember(name: string, entry: WorkerEntry): void {
    try {
      if (this.#members.get(name)) this.#members.change(name, { entry });
    } catch {}
  }
}
