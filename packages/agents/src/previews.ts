// Agents describe an edit by its input, which does not say what it replaces. A request shows it against the file.
import { createHash } from 'node:crypto';
import { readFileSync, realpathSync, statSync } from 'node:fs';
import { sep } from 'node:path';
import { type Ask, type acp, messageOf } from '@acphub/protocol';
import { applyPatch } from 'diff';
import type { AgentEvent, FileEdit, Setup } from './driver.ts';
import { displayPath } from './paths.ts';
import { reasons } from './questions.ts';

/** A request stays in the session's state, and goes to every client. */
const MAX_KILOBYTES = 256;

type Place = Pick<Setup, 'cwd' | 'additionalDirectories'>;

/** The file's text, or null if there is none. Throws why it cannot be shown. */
function readText(path: string, { cwd, additionalDirectories }: Place): string | null {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return null;
  // Everyone in the session sees the request, and the agent may not have been allowed to read this.
  const real = realpathSync(path);
  if (![cwd, ...additionalDirectories].some((folder) => real.startsWith(realpathSync(folder).replace(/\/?$/, sep))))
    throw new Error(`it exists, with ${stats.size} bytes, outside the session's folders`);
  if (!stats.isFile()) throw new Error('it is not an ordinary file');
  if (stats.size > MAX_KILOBYTES * 1024) throw new Error(`it exists, and has over ${MAX_KILOBYTES} KB`);
  const bytes = readFileSync(path);
  const text = bytes.toString();
  if (bytes.includes(0) || !Buffer.from(text).equals(bytes)) throw new Error('it exists, and is not UTF-8 text');
  return text;
}

/** As Claude Code's Edit does it: line ends do not matter to a match, and the file keeps those that it has most of. */
function replaced(text: string, { from, to, all }: Extract<FileEdit, { type: 'replace' }>): string {
  if (from === '') return to;
  const plain = text.replaceAll('\r\n', '\n');
  // Removing the whole of a line's text removes the line.
  const sought = to === '' && !from.endsWith('\n') && plain.includes(`${from}\n`) ? `${from}\n` : from;
  if (!plain.includes(sought)) throw new Error('the text to replace is not in it as written');
  const edited = all ? plain.replaceAll(sought, () => to) : plain.replace(sought, () => to);
  const count = (pattern: RegExp) => text.match(pattern)?.length ?? 0;
  return count(/\r\n/g) > count(/(?<!\r)\n/g) ? edited.replace(/\r?\n/g, '\r\n') : edited;
}

function diffsOf(edit: FileEdit, place: Place): acp.Diff[] {
  const { path } = edit;
  const oldText = readText(path, place);
  switch (edit.type) {
    case 'write':
      return [{ path, oldText, newText: edit.text }];
    case 'replace':
      return [{ path, oldText, newText: replaced(oldText ?? '', edit) }];
    case 'patch': {
      const { hunks, moveTo } = edit;
      const newText = applyPatch(oldText ?? '', hunks, { autoConvertLineEndings: false });
      if (newText === false) throw new Error('the patch does not fit it');
      if (!moveTo) return [{ path, oldText, newText }];
      const overwritten = readText(moveTo, place);
      return [
        ...(overwritten ? [{ path: moveTo, oldText: overwritten, newText: '' }] : []),
        { path: moveTo, oldText, newText },
      ];
    }
    case 'delete':
      return [{ path, oldText, newText: '' }];
    case 'other':
      throw new Error(edit.why);
  }
}

/** The ask with its diffs made from the files. Where one cannot be, the ask says why and keeps the agent's own diff. */
function withTrueDiffs(ask: Ask, edits: FileEdit[], place: Place): Ask {
  if (ask.kind !== 'permission') return ask;
  const given = ask.toolCall.content ?? [];
  const shown = edits.flatMap((edit): acp.ToolCallContent[] => {
    try {
      return diffsOf(edit, place).map((diff) => ({ type: 'diff', ...diff }));
    } catch (error) {
      const path = (edit.type === 'patch' && edit.moveTo) || edit.path;
      const every = edit.type === 'replace' && edit.all ? ' Every match is replaced.' : '';
      const why = `The change to ${displayPath(path, place.cwd)} cannot be shown against the file, because ${messageOf(error)}.${every}`;
      return [...reasons(why), ...given.filter((item) => item.type === 'diff' && item.path === path)];
    }
  });
  return { ...ask, toolCall: { ...ask.toolCall, content: [...given.filter(({ type }) => type !== 'diff'), ...shown] } };
}

/** An open request to edit files, by the driver's id for it. `id` is the one that people were last shown. */
export type ShownEdits = { ask: Ask; edits: FileEdit[]; id: string; digest: string }[];

const digestOf = (ask: Ask) => createHash('sha256').update(JSON.stringify(ask)).digest('base64url').slice(0, 12);

/** Stands between a driver and its session, and keeps the diffs of open requests true. */
export class Previews {
  /** This is JSON, and is saved so that the next hub can take the open requests over. */
  open: ShownEdits;
  readonly #place: Place;

  constructor(place: Place, open: ShownEdits = []) {
    this.#place = place;
    this.open = open;
  }

  fromDriver(event: AgentEvent): AgentEvent {
    if (event.type === 'ask_closed')
      return { ...event, askId: this.#take(({ ask }) => ask.id === event.askId)?.id ?? event.askId };
    if (event.type !== 'ask_opened' || !event.edits) return event;
    const { ask, edits } = event;
    const shown = withTrueDiffs(ask, edits, this.#place);
    this.open.push({ ask, edits, id: ask.id, digest: digestOf(shown) });
    return { type: 'ask_opened', ask: shown };
  }

  /** The driver's id for a request that is being answered. */
  answered(askId: string): string {
    return this.#take(({ id }) => id === askId)?.ask.id ?? askId;
  }

  /** If a file has changed since the request was shown, the events that put a true one in its place. */
  renew(askId: string): AgentEvent[] {
    const open = this.open.find(({ id }) => id === askId);
    const shown = open && withTrueDiffs(open.ask, open.edits, this.#place);
    if (!open || !shown || digestOf(shown) === open.digest) return [];
    open.digest = digestOf(shown);
    open.id = `${open.ask.id}-${open.digest}`;
    return [
      { type: 'ask_closed', askId },
      { type: 'ask_opened', ask: { ...shown, id: open.id } },
    ];
  }

  #take(wanted: (open: ShownEdits[number]) => boolean) {
    const found = this.open.find(wanted);
    this.open = this.open.filter((each) => each !== found);
    return found;
  }
}
