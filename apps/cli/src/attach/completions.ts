// The agent's commands after a slash at the start of a prompt, and files after an @.
import type { Session } from '@acphub/client';
import { oneLine } from '../terminal/output.ts';
import { type Draft, edit } from './draft.ts';
import { around, clipped, marked } from './text.ts';
import { type App, clamp } from './view.ts';

const ROWS = 6;

const wordBefore = ({ before }: Draft) =>
  /^\/\S{0,200}$/.exec(before)?.[0] ?? /(?:^|\s)(@\S{0,200})$/.exec(before.slice(-202))?.[1];

export class Completions {
  readonly #app: App;
  readonly #session: Session;
  #word?: string;
  #paths: string[] = [];
  #index = 0;
  #listState?: 'browsed' | 'dismissed';

  constructor(app: App, session: Session) {
    this.#app = app;
    this.#session = session;
  }

  get isOpen(): boolean {
    return this.#matches.length > 0;
  }

  /** Without a draft, nothing is offered. */
  follow(draft: Draft | undefined): void {
    const word = draft && wordBefore(draft);
    if (word === this.#word) return;
    [this.#word, this.#index, this.#listState] = [word, 0, undefined];
    if (!word?.startsWith('@')) return;
    this.#app.client.request('_acphub/files', { sessionId: this.#session.id, query: word.slice(1) }).then(
      ({ paths }) => {
        if (this.#word === word) this.#paths = paths;
        this.#app.redraw();
      },
      () => {},
    );
  }

  dismiss(): void {
    this.#listState = 'dismissed';
  }

  lines(width: number): string[] {
    const rows = this.#matches.map(({ word, detail }, at) =>
      marked(clipped([oneLine(word), oneLine(detail)].join('  '), width - 2), at === this.#index),
    );
    return around(rows, this.#index, ROWS);
  }

  /** The draft after a key that the list has a use for. Enter is the prompt's, unless the list has been browsed. */
  press(key: string | undefined, draft: Draft): Draft | undefined {
    const match = this.#matches[this.#index];
    if (!match) return undefined;
    if (key === 'tab' || (key === 'return' && this.#listState === 'browsed'))
      return edit({ ...draft, before: draft.before.slice(0, -(this.#word?.length ?? 0)) }, { text: `${match.word} ` });
    if (key !== 'up' && key !== 'down' && key !== 'escape') return undefined;
    this.#index = clamp(this.#index + (key === 'up' ? -1 : 1), this.#matches.length);
    this.#listState = key === 'escape' ? 'dismissed' : 'browsed';
    return draft;
  }

  get #matches(): { word: string; detail: string }[] {
    if (!this.#word || this.#listState === 'dismissed') return [];
    const typed = this.#word.slice(1).toLowerCase();
    // The paths may answer what was typed a moment ago.
    if (this.#word.startsWith('@'))
      return this.#paths
        .filter((path) => path.toLowerCase().includes(typed))
        .map((path) => ({ word: /\s/.test(path) ? `@"${path}"` : `@${path}`, detail: '' }));
    return this.#session.view
      .get()
      .state.commands.filter(({ name }) => name.toLowerCase().startsWith(typed))
      .sort((a, b) => a.name.localeCompare(b.name))
      .map(({ name, description }) => ({ word: `/${name}`, detail: description }));
  }
}
