// `attach` as a whole: the list or one session, perhaps under a panel, and one line of hints.
import { atLeast, type HubClient, mayCreateSessions, messageOf, type OverviewEntry, type Role } from '@acphub/client';
import { oneLine } from '../terminal/output.ts';
import { widthOf } from '../terminal/width.ts';
import type { Unsent } from './composer.ts';
import { EMPTY } from './draft.ts';
import { help } from './help.ts';
import { type Input, readKeys } from './keys.ts';
import { ListView } from './list-view.ts';
import { newSessionForm } from './new-session.ts';
import { SessionView } from './session-view.ts';
import type { Terminal } from './terminal.ts';
import { clipped, wrapped } from './text.ts';
import type { App, View } from './view.ts';

const FRAME_MS = 33;
const TAIL_BYTES = 64 * 1024;
const MESSAGE_ROWS = 4;

/** The ids of a session's open requests and failed turn. The bell rings for each new one. */
const alertsOf = ({ asks, status, lastTurn }: OverviewEntry) => [
  ...asks.map(({ id }) => id),
  ...(lastTurn && (status === 'failed' || status === 'interrupted') ? [lastTurn.id] : []),
];

export class AttachApp implements App {
  readonly client: HubClient;
  readonly terminal: Terminal;
  readonly unsent = new Map<string, Unsent>();
  readonly #list = new ListView(this);
  #session?: SessionView;
  #panel?: View;
  /** Keys that were typed for a session that is still being opened. */
  #typedAhead?: Input[];
  #message = '';
  #alerts?: Set<string>;
  #due?: { timer: NodeJS.Timeout; waitMs: number };
  #leave = () => {};

  constructor(client: HubClient, terminal: Terminal) {
    this.client = client;
    this.terminal = terminal;
  }

  /** Resolves when the person leaves, to the session that they were in. */
  async run(sessionId?: string): Promise<string | undefined> {
    if (sessionId) await this.open(sessionId);
    this.terminal.enter();
    this.#draw();
    this.client.overview().subscribe((sessions) => this.#ringForNewAlerts(sessions));
    this.client.status.subscribe(({ state }) => (state === 'open' ? this.showMessage('') : this.redraw()));
    process.stdout.on('resize', this.redraw);
    readKeys(process.stdin, (input) => this.#press(input));
    await new Promise<void>((resolve) => {
      this.#leave = resolve;
    });
    return this.#session?.session.id;
  }

  readonly redraw = () => this.#drawIn(FRAME_MS);

  may(role: Role): boolean {
    return atLeast(this.client.status.get().person ?? { role: 'viewer' }, role);
  }

  assertLinked(): void {
    const { state, error } = this.client.status.get();
    if (state !== 'open') throw new Error(`The hub is away, so try again once it is back. ${error?.message ?? ''}`);
  }

  showMessage(message: string): void {
    this.#message = message;
    this.redraw();
  }

  attempt(action: Promise<unknown>): void {
    action.then(this.redraw, (error) => this.showMessage(messageOf(error)));
  }

  showPanel(panel: View | undefined): void {
    this.#panel = panel;
  }

  async open(sessionId: string): Promise<void> {
    if (this.#typedAhead) return;
    this.assertLinked();
    const typed: Input[] = [];
    this.#typedAhead = typed;
    const session = await this.client.open(sessionId, { bytes: TAIL_BYTES }).finally(() => {
      this.#typedAhead = undefined;
    });
    const unsent = this.unsent.get(sessionId) ?? { draft: EMPTY, sending: new Map() };
    this.unsent.set(sessionId, unsent);
    this.#show(new SessionView(this, session, unsent));
    void session.view
      .until(({ ended }) => ended)
      .then(({ ended }) => {
        if (this.#session?.session !== session) return;
        this.#show(undefined);
        this.showMessage(messageOf(ended));
      });
    // If a request is open, the keys are dropped: they were typed before it was shown, and must not answer it.
    if (session.view.get().state.asks.length === 0) for (const input of typed) this.#press(input);
  }

  /** A session that is not on the screen is left, so that the hub knows that nobody looks at it. */
  #show(view: SessionView | undefined): void {
    const before = this.#session?.session;
    [this.#session, this.#panel] = [view, undefined];
    this.#list.chosen = undefined;
    before?.close();
  }

  get #sessions(): OverviewEntry[] {
    return this.client.overview().get() ?? [];
  }

  #ringForNewAlerts(sessions: OverviewEntry[] = []): void {
    const [before, alerts] = [this.#alerts, sessions.flatMap(alertsOf)];
    if (before && alerts.some((id) => !before.has(id))) this.terminal.ring();
    this.#alerts = new Set(alerts);
    this.redraw();
  }

  #press(input: Input): void {
    if (input.key === 'ctrl-c' || input.key === 'ctrl-d') return this.#leave();
    if (this.#typedAhead) return void this.#typedAhead.push(input);
    this.#message = '';
    this.attempt((async () => this.#act(input))());
    this.#drawIn(0);
  }

  #act(input: Input): unknown {
    const screen = this.#session ?? this.#list;
    const key = input.key ?? input.text;
    if (input.key === 'ctrl-z') return this.terminal.suspendFor(() => process.kill(process.pid, 'SIGTSTP'));
    if (input.key === 'ctrl-l') return this.#show(undefined);
    if (input.key === 'ctrl-n') {
      const { person } = this.client.status.get();
      if (person && !mayCreateSessions(person)) return this.showMessage('Your link does not let you start sessions.');
      const like = this.#sessions.find(({ id }) => id === this.#session?.session.id);
      return this.showPanel(newSessionForm(this, like?.worktree?.project ?? like?.cwd ?? process.cwd()));
    }
    if (this.#panel) return input.key === 'escape' ? this.showPanel(undefined) : this.#panel.press(input);
    const isIdle = this.#session ? this.#session.composer.isEmpty && !this.#session.composer.ask : this.#list.isEmpty;
    return key === '?' && isIdle ? this.showPanel(help(this, (next) => screen.press(next))) : screen.press(input);
  }

  /** A shorter wait replaces a longer one, so that a key is drawn at once even while output is being throttled. */
  #drawIn(waitMs: number): void {
    if (this.#due && this.#due.waitMs <= waitMs) return;
    clearTimeout(this.#due?.timer);
    this.#due = { waitMs, timer: setTimeout(() => this.#draw(), waitMs).unref() };
  }

  #draw(): void {
    this.#due = undefined;
    const { width, height } = this.terminal.size;
    const [screen, room] = [this.#session ?? this.#list, Math.max(1, height - 1)];
    const [under, panel] = [screen.frame(width, room), this.#panel?.frame(width, room)];
    const top = Math.max(0, room - (panel?.lines.length ?? 0));
    const cursor = panel ? panel.cursor && { ...panel.cursor, row: top + panel.cursor.row } : under.cursor;

    const waiting = this.#sessions.filter(({ asks }) => asks.length > 0);
    const [other] = this.#session ? waiting.filter(({ id }) => id !== this.#session?.session.id) : [];
    const hints = [
      ...(other ? [`Ctrl-L: ${clipped(oneLine(other.name), 24)} needs you`] : []),
      ...(this.#panel ?? screen).hints,
    ];
    while (hints.length > 1 && widthOf(hints.join(' · ')) > width) hints.pop();
    const message = this.#message ? wrapped(oneLine(this.#message), width, 'yellow', true).slice(0, MESSAGE_ROWS) : [];
    const name = this.#session?.session.view.get().state.title;
    const title = [waiting.length > 0 && `(${waiting.length}) Needs you`, name, 'acphub'].filter(Boolean).join(' · ');
    const lines = [...under.lines.slice(0, top), ...(panel?.lines ?? [])];
    const foot = message.length > 0 ? message : [clipped(oneLine(hints.join(' · ')), width, other ? 'yellow' : 'dim')];
    // A long message pushes the screen up.
    const pushed = foot.length - 1;
    this.terminal.draw(
      {
        lines: [...lines.slice(pushed), ...foot],
        cursor: cursor && { ...cursor, row: Math.max(0, cursor.row - pushed) },
      },
      title,
    );
  }
}
