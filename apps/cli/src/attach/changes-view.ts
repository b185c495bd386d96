// A session's changes, for all of it or for a turn. A file's diff is asked for when the reader comes near it.
import {
  type ChangedFile,
  type ChangeList,
  caveatsOf,
  type FileDiff,
  type Hunk,
  hasChanges,
  messageOf,
  modeNote,
  type TurnWork,
  tallyText,
} from '@acphub/client';
import { fileLines, shownPath } from '../terminal/changes.ts';
import { oneLine, visible } from '../terminal/output.ts';
import { diffLines } from './code.ts';
import type { Input } from './keys.ts';
import { inParts, type Part, Scroller } from './scroller.ts';
import type { Frame } from './terminal.ts';
import { rule, type Style, wrapped } from './text.ts';
import { type App, clamp, type View } from './view.ts';

const note =
  (text: string, style: Style = 'dim'): Part =>
  (width) =>
    wrapped(oneLine(text), width, style);

function hunkParts({ oldStart, newStart, lines }: Hunk, path: string): Part[] {
  let [before, after] = [oldStart, newStart];
  const numbered = lines.map((line) => {
    const number = line.startsWith('\\') ? '' : line.startsWith('-') ? before : after;
    if (/^[ -]/.test(line)) before++;
    if (/^[ +]/.test(line)) after++;
    return { text: visible(line.replace(/\r$/, '')), number: `${String(number).padStart(4)} ` };
  });
  return inParts(numbered, (some, width) => diffLines(some, path, width));
}

const diffParts = (diff: FileDiff, path: string): Part[] =>
  diff.kind === 'text'
    ? diff.hunks.flatMap((hunk, index) => [...(index > 0 ? [note('…')] : []), ...hunkParts(hunk, path)])
    : [note({ image: 'An image', binary: 'A binary file', huge: 'Too large to show' }[diff.kind])];

const headingOf = (file: ChangedFile) =>
  [
    shownPath(file.path),
    file.oldPath ? `renamed from ${shownPath(file.oldPath)}` : file.status !== 'modified' && file.status,
    modeNote(file),
  ]
    .filter(Boolean)
    .join(' · ');

export class ChangesView implements View {
  readonly hints = ['↑↓ Space scroll', 'n p files', '←→ turns', 'Esc closes'];
  readonly #app: App;
  readonly #sessionId: string;
  readonly #scroller = new Scroller({ followsEnd: false });
  /** The whole session, and then the turns that changed something, the latest first. */
  #scopes: (TurnWork | undefined)[] = [undefined];
  #scope = 0;
  #list?: ChangeList;
  /** The list of files, and then each file's diff that has been asked for. */
  #sections: Part[][] = [];
  /** The section to show, once it has come. */
  #wanted?: number;

  constructor(app: App, sessionId: string) {
    this.#app = app;
    this.#sessionId = sessionId;
    this.#show(0);
    app.client.request('_acphub/turns', { sessionId }).then(
      ({ turns }) => this.#scopes.push(...turns.filter(({ changes }) => hasChanges(changes)).reverse()),
      () => {},
    );
  }

  frame(width: number, height: number): Frame {
    const turn = this.#scopes[this.#scope];
    const title = [
      turn ? `Turn ${turn.number}` : 'All changes',
      this.#list && tallyText(this.#list.changes),
      turn?.title,
    ];
    const document = {
      sections: 1 + (this.#list?.files.length ?? 0),
      partsOf: (index: number) => this.#partsOf(index),
    };
    const lines = this.#scroller.window(document, width, height - 1);
    return {
      lines: [
        rule(oneLine(title.filter(Boolean).join(' · ')), width),
        ...lines,
        ...Array(height - 1 - lines.length).fill(''),
      ],
    };
  }

  press(input: Input): void {
    const key = input.key ?? input.text;
    const { section = 0, part = 0, line = 0 } = this.#scroller.top ?? {};
    const last = this.#list?.files.length ?? 0;
    if (key === 'left' || key === 'right')
      this.#show(clamp(this.#scope + (key === 'left' ? 1 : -1), this.#scopes.length));
    else if (key === 'n') this.#goTo(Math.min(section + 1, last));
    else if (key === 'p') this.#goTo(Math.max(0, part + line > 0 ? section : section - 1));
    else if (key === 'home' || key === 'end') this.#goTo(key === 'home' ? 0 : last);
    else if (key === 'q') this.#app.showPanel(undefined);
    else this.#scroller.press({ ' ': 'pagedown', j: 'down', k: 'up' }[key] ?? key);
  }

  #goTo(section: number): void {
    this.#wanted = this.#sections[section] ? undefined : section;
    this.#scroller.goTo(section);
  }

  #fill(sections: Part[][], index: number, parts: Promise<Part[]>, heading: Part[] = []): Part[] {
    const show = (body: Part[]) => {
      sections[index] = [...heading, ...body];
      if (this.#wanted === index) this.#goTo(index);
    };
    this.#app.attempt(parts.catch((error) => [note(messageOf(error), 'red')]).then(show));
    sections[index] = [...heading, note('Loading…')];
    return sections[index];
  }

  #show(scope: number): void {
    const sections: Part[][] = [];
    [this.#scope, this.#list, this.#sections] = [scope, undefined, sections];
    const asking = this.#app.client.request('_acphub/changes', {
      sessionId: this.#sessionId,
      turn: this.#scopes[scope]?.number,
    });
    const parts = asking.then((list) => {
      if (this.#sections === sections) this.#list = list;
      return [
        ...caveatsOf(list).map((caveat) => note(caveat, 'yellow')),
        ...(list.files.length === 0 ? [note('Nothing has changed.')] : []),
        ...inParts(list.files, (files, width) => wrapped(fileLines(files, process.stdout).join('\n'), width)),
      ];
    });
    this.#fill(sections, 0, parts);
    this.#goTo(0);
  }

  #partsOf(index: number): Part[] {
    const [list, known] = [this.#list, this.#sections[index]];
    if (known || !list) return known ?? [];
    const file = list.files[index - 1] as ChangedFile;
    const { path } = file;
    const range = { from: list.changes.from, to: list.changes.to };
    const asking = this.#app.client.request('_acphub/changes/file', { sessionId: this.#sessionId, range, path });
    return this.#fill(
      this.#sections,
      index,
      asking.then((diff) => diffParts(diff, path)),
      [(width) => ['', rule(headingOf(file), width)]],
    );
  }
}
