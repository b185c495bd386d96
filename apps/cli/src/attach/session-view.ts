import { type Entry, heldPrompts, mayRetry, modeOption, type Session, statusOf } from '@acphub/client';
import { oneLine } from '../terminal/output.ts';
import { ChangesView } from './changes-view.ts';
import { Composer, type Unsent } from './composer.ts';
import type { Input } from './keys.ts';
import { chooseOption, chooseQueued, chooseValue, valueName } from './menus.ts';
import { pinnedLines } from './pinned.ts';
import { type Part, Scroller } from './scroller.ts';
import type { Frame } from './terminal.ts';
import { rule } from './text.ts';
import { askParts, transcriptParts, withChangesAtTurnEnds } from './transcript.ts';
import type { App, View } from './view.ts';

/** The transcript, with the checklist and the queue pinned above the input. */
export class SessionView implements View {
  readonly session: Session;
  readonly composer: Composer;
  readonly #app: App;
  readonly #scroller = new Scroller({ followsEnd: true });
  #unfolded = false;
  #partsOf = this.#layout();
  #request: { id?: string; parts: Part[] } = { parts: [] };
  #shown: readonly Entry[] = [];
  #loading = false;

  constructor(app: App, session: Session, unsent: Unsent) {
    this.#app = app;
    this.session = session;
    this.composer = new Composer(app, session, unsent);
    session.view.subscribe(app.redraw);
    session.onEvent((event) => {
      if (event.type === 'update' && event.update.sessionUpdate === 'notice') app.showMessage(event.update.title);
    });
  }

  get hints(): string[] {
    const { state } = this.session.view.get();
    if (!this.#app.may('contributor')) return ['You are watching', 'PgUp scrolls', 'Ctrl-F changes', 'Ctrl-D leaves'];
    if (this.composer.completions.isOpen) return ['Tab completes', '↑↓ choose', 'Esc closes'];
    if (this.composer.ask)
      return [
        this.composer.ask.kind === 'question' ? 'Enter answers' : 'A number and Enter answers',
        'Esc stops',
        'PgUp scrolls',
        'Ctrl-L sessions',
      ];
    return [
      this.#scroller.top && 'PgDn goes down to the end',
      !state.turn && mayRetry(state) && 'Ctrl-R retries',
      heldPrompts(state).length > 0 && 'Ctrl-G resumes the queue',
      ...(state.turn ? ['Enter queues', 'Ctrl-S steers', 'Esc stops'] : ['Enter sends']),
      ...['? keys', 'Ctrl-L sessions', 'Ctrl-D leaves'],
    ].filter((hint) => typeof hint === 'string');
  }

  frame(width: number, height: number): Frame {
    const { composer } = this;
    const { state } = this.session.view.get();
    composer.followAsk();
    const isLinked = this.#app.client.status.get().state === 'open';
    const listed = this.#app.client
      .overview()
      .get()
      ?.find(({ id }) => id === this.session.id);
    const status =
      listed?.status === 'unreachable'
        ? `${listed.worker} is away`
        : (state.turn?.waiting ?? statusOf(state).replace('_', ' '));
    const settings = state.options.flatMap((option) => (option.type === 'select' ? valueName(option) : []));
    const heading = [
      state.title?.slice(0, width / 2) ?? 'New session',
      isLinked ? status : 'link lost, reconnecting',
      ...settings,
    ];
    const input = composer.frame(width);
    const bottom = [
      ...composer.choices(width),
      ...pinnedLines(state, width, height),
      ...composer.completions.lines(width),
      rule(oneLine(heading.filter(Boolean).join(' · ')), width),
      ...input.lines,
    ].slice(-height);
    const room = height - bottom.length;
    const above = this.#transcript(width, room);
    return {
      lines: [...Array(room - above.length).fill(''), ...above, ...bottom],
      cursor: { ...input.cursor, row: Math.max(0, height - input.lines.length + input.cursor.row) },
    };
  }

  press(input: Input): unknown {
    const [app, { session, composer }] = [this.#app, this];
    const { options, queue } = session.view.get().state;
    if (composer.complete(input)) return;
    switch (input.key) {
      case 'return':
      case 'ctrl-s':
        this.#scroller.goTo();
        return composer.submit(input.key === 'ctrl-s');
      case 'escape':
        return session.stop();
      case 'ctrl-g':
        return session.resume();
      case 'ctrl-r':
        return session.retry();
      case 'ctrl-x':
        return composer.takeBack(queue.at(-1));
      case 'ctrl-q':
        return chooseQueued(app, session, (prompt) => composer.takeBack(prompt));
      case 'shift-tab':
        return chooseValue(app, session, modeOption(options));
      case 'ctrl-p':
        return chooseOption(app, session);
      case 'ctrl-f':
        return app.showPanel(new ChangesView(app, session.id));
      case 'ctrl-t':
        return composer.useEditor();
      case 'ctrl-o':
        this.#unfolded = !this.#unfolded;
        this.#partsOf = this.#layout();
        return this.#scroller.goTo(this.#scroller.top?.section);
      case 'up':
      case 'down':
        return composer.ask ? this.#scroller.press(input.key) : composer.type(input);
      default:
        return this.#scroller.press(input.key) || composer.type(input);
    }
  }

  #layout() {
    return transcriptParts(this.#unfolded, ({ update, sub }, show) =>
      this.#app.attempt(this.session.wholeCall(update.toolCallId, sub).then(show)),
    );
  }

  /** The open request is shown at the transcript's end, so that a long one can be scrolled through. */
  #transcript(width: number, rows: number): string[] {
    const scroller = this.#scroller;
    const { entries, state, hasEarlier } = this.session.view.get();
    if (state.asks[0]?.id !== this.#request.id) {
      this.#request = { id: state.asks[0]?.id, parts: askParts(state) };
      if (state.asks[0]) scroller.goTo();
    }
    // An earlier page has been put in front, so the window moves down by as much to show the same lines.
    if (scroller.top && this.#shown[0] && entries[0] !== this.#shown[0] && entries.length > this.#shown.length)
      scroller.top.section += entries.length - this.#shown.length;
    this.#shown = entries;
    const shownAt = withChangesAtTurnEnds(entries);
    const partsOf = (index: number) => (entries[index] ? shownAt(index).flatMap(this.#partsOf) : this.#request.parts);
    const lines = scroller.window({ sections: entries.length + 1, partsOf }, width, rows);
    if (hasEarlier && scroller.near.start && !this.#loading) void this.#loadEarlier();
    return lines;
  }

  async #loadEarlier(): Promise<void> {
    this.#loading = true;
    // After a failure, the next frame tries again.
    await this.session.loadEarlier().catch(() => {});
    this.#loading = false;
  }
}
