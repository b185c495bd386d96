// Every session, those that need a person first. A request that fits on the screen can be answered from here.
import type { Ask, OverviewEntry, SessionState, Status } from '@acphub/client';
import { applyLine, choiceLines, whyNoAnswer } from '../terminal/answering.ts';
import { oneLine } from '../terminal/output.ts';
import { activityOf, folderOf, STATUS_STYLES } from '../terminal/sessions.ts';
import { draftFrame, EMPTY, edit, lineOf } from './draft.ts';
import type { Input } from './keys.ts';
import type { Frame } from './terminal.ts';
import { around, clipped, marked, padded, paint, rule, wrapped } from './text.ts';
import { askParts } from './transcript.ts';
import { type App, clamp, STEPS, type View } from './view.ts';

const URGENCY: Status[] = ['needs_action', 'failed', 'interrupted', 'unreachable', 'working', 'background'];
const MIN_ROWS = 4;

const folded = (text: string) => text.normalize('NFD').replace(/\p{M}/gu, '').toLowerCase();

const urgencyOf = ({ status }: OverviewEntry) => (URGENCY.includes(status) ? URGENCY.indexOf(status) : URGENCY.length);

function rowOf(session: OverviewEntry, width: number, isChosen: boolean): string {
  const { name, status, progress, agent, worker, lastTurn } = session;
  const cell = (text: string, size: number) => padded(clipped(oneLine(text), size - 1), size);
  const [nameWidth, placeWidth] = [Math.min(36, Math.floor(width * 0.3)), width >= 100 ? 26 : 0];
  const doing = [
    progress && `${progress.done}/${progress.total}`,
    activityOf(session) || (status === 'failed' && lastTurn?.error),
  ];
  return [
    marked(cell(name, nameWidth), isChosen),
    paint(STATUS_STYLES[status], cell(status === 'needs_action' ? 'needs you' : status, 12)),
    placeWidth > 0
      ? paint('dim', cell([folderOf(session), agent, worker].filter(Boolean).join(' · '), placeWidth))
      : '',
    clipped(oneLine(doing.filter(Boolean).join(' ')), Math.max(1, width - nameWidth - placeWidth - 14)),
  ].join('');
}

export class ListView implements View {
  /** By id, so that the choice stays with its session as the order changes. */
  chosen?: string;
  readonly #app: App;
  #draft = EMPTY;
  #asked?: { askId: string; state?: SessionState };
  /** The request that the last frame showed whole. */
  #answerable?: { sessionId: string; ask: Ask };

  constructor(app: App) {
    this.#app = app;
  }

  get isEmpty(): boolean {
    return lineOf(this.#draft) === '';
  }

  get hints(): string[] {
    const first = this.#answerable ? ['A number and Enter answers'] : [];
    return [...first, 'Enter opens', 'Ctrl-N starts one', '? keys', 'Type to narrow', 'Ctrl-D leaves'];
  }

  frame(width: number, height: number): Frame {
    const [status, overview] = [this.#app.client.status.get(), this.#app.client.overview().get()];
    const { sessions, index } = this.#choice();
    const request = this.#request(sessions[index], width, height - MIN_ROWS - 3);
    const room = height - request.length - 3;
    const rows = around(sessions, index, room).map((each) => rowOf(each, width, each.id === this.chosen));
    if (overview && sessions.length === 0)
      rows.push(
        clipped(
          this.isEmpty ? '  There are no sessions yet. Ctrl-N starts one.' : '  No session fits that.',
          width,
          'dim',
        ),
      );
    const input = draftFrame(this.#draft, '> ', width, 1);
    const title = status.state === 'open' ? `Sessions ${overview?.length ?? ''}` : 'Sessions · link lost, reconnecting';
    const lines = [
      rule(title, width),
      ...rows,
      ...Array(Math.max(0, room - rows.length)).fill(''),
      ...request,
      rule('', width),
      ...input.lines,
    ];
    return { lines: lines.slice(-height), cursor: { ...input.cursor, row: height - 1 } };
  }

  press(input: Input): unknown {
    const { sessions, index } = this.#choice();
    const step = STEPS[input.key ?? ''];
    if (step) this.chosen = sessions[clamp(index + step, sessions.length)]?.id;
    else if (input.key === 'return') return this.#submit(sessions[index]);
    else this.#draft = input.key === 'escape' ? EMPTY : edit(this.#draft, input);
  }

  get #isAnswering(): boolean {
    return this.#answerable !== undefined && /^\d(\s|$)/.test(lineOf(this.#draft));
  }

  #choice() {
    const words = this.#isAnswering ? [] : folded(lineOf(this.#draft)).split(/\s+/);
    const fits = (each: OverviewEntry) => {
      const text = folded([each.name, folderOf(each), each.agent, each.worker].join(' '));
      return words.every((word) => text.includes(word));
    };
    const sessions = (this.#app.client.overview().get() ?? []).filter(fits).sort((a, b) => urgencyOf(a) - urgencyOf(b));
    const index = Math.max(
      0,
      sessions.findIndex(({ id }) => id === this.chosen),
    );
    this.chosen = sessions[index]?.id ?? this.chosen;
    return { sessions, index };
  }

  #request(session: OverviewEntry | undefined, width: number, room: number): string[] {
    const { client } = this.#app;
    const askId = session?.asks[0]?.id;
    // A half-typed answer must not approve another request.
    if (this.#isAnswering && this.#answerable?.ask.id !== askId) this.#draft = EMPTY;
    this.#answerable = undefined;
    if (!session || !askId) return [];
    if (this.#asked?.askId !== askId) {
      const asked = { askId };
      this.#asked = asked;
      this.#app.attempt(
        client.request('_acphub/state', { sessionId: session.id }).then(({ state }) => Object.assign(asked, { state })),
      );
    }
    const { state } = this.#asked;
    const ask = state?.asks[0];
    if (!state || ask?.id !== askId) return [];
    const lines: string[] = [];
    for (const part of askParts(state)) if (lines.length <= room) lines.push(...part(width));
    lines.push(...choiceLines(ask).flatMap((line) => wrapped(line, width, 'yellow')));
    if (
      lines.length > room ||
      ask.kind !== 'permission' ||
      // A plan's text is in the transcript.
      ask.planId !== undefined ||
      !this.#app.may('approver')
    )
      return [
        ...lines.slice(0, Math.max(0, Math.min(room - 1, 3))),
        clipped('Enter opens the whole request.', width, 'yellow'),
      ];
    this.#answerable = { sessionId: session.id, ask };
    return lines;
  }

  #submit(session: OverviewEntry | undefined): unknown {
    const answering = this.#isAnswering ? this.#answerable : undefined;
    const answer = answering && applyLine(answering.ask, lineOf(this.#draft).trim()).answer;
    if (answering && !answer) return this.#app.showMessage(whyNoAnswer(answering.ask));
    this.#draft = EMPTY;
    if (!answering || !answer) return session && this.#app.open(session.id);
    return this.#app.client.request('_acphub/answer', {
      sessionId: answering.sessionId,
      askId: answering.ask.id,
      answer,
    });
  }
}
