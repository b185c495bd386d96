// A session's history as a document.
import {
  type acp,
  type CallEvent,
  type CallUpdate,
  compare,
  counted,
  type Entry,
  hasChanges,
  hubMeta,
  isCall,
  isSettled,
  isTextChunk,
  isTextOutput,
  laneOf,
  piecesOf,
  remarkText,
  type SessionState,
  tallyText,
  type UpdateEvent,
} from '@acphub/client';
import { answerLine, describeAsk } from '../terminal/asks.ts';
import { promptText } from '../terminal/log-printer.ts';
import { oneLine, plain } from '../terminal/output.ts';
import { remarkStyle } from '../terminal/remarks.ts';
import { diffLines } from './code.ts';
import { markdownLines } from './markdown.ts';
import { inParts, type Part } from './scroller.ts';
import { clipped, paint, prefixed, type Style, wrapped } from './text.ts';

const FOLDED = { output: 4, diff: 12, lineLength: 400 };

const CALL_MARKS = {
  pending: ['dim', '○'],
  in_progress: ['cyan', '●'],
  completed: ['green', '✓'],
  failed: ['red', '✗'],
} as const;

const BLANK: Part = () => [''];
const line =
  (text: string, style?: Style): Part =>
  (width) => [clipped(text, width, style)];
const paragraphs = (text: string, style?: Style) =>
  inParts(text.split('\n'), (lines, width) => wrapped(lines.join('\n'), width, style));
const indented = (parts: Part[], prefix = '  ') =>
  parts.map(
    (part): Part =>
      (width) =>
        prefixed(part(width - 2), prefix, prefix),
  );
const more = (count: number) => (count > 0 ? [line(`… ${counted(count, 'more line')} (Ctrl-O)`, 'dim')] : []);

const markdown = (text: string): Part[] =>
  piecesOf(text).flatMap((piece) => [
    (width) => markdownLines(piece, width),
    ...(piece.endsWith('\n\n') ? [BLANK] : []),
  ]);

function diffParts(diff: acp.Diff, unfolded: boolean): Part[] {
  const all = compare(diff).hunks.flatMap((hunk, index) => (index > 0 ? [' …', ...hunk] : hunk));
  const wanted = unfolded ? all : all.filter((text) => !text.startsWith(' '));
  const shown = unfolded ? wanted : wanted.slice(0, FOLDED.diff).map((text) => text.slice(0, FOLDED.lineLength));
  const layOut = (some: string[], width: number) =>
    diffLines(
      some.map((text) => ({ text: plain(text) })),
      diff.path,
      width,
    );
  return [...inParts(shown, layOut), ...more(wanted.length - shown.length)];
}

function outputParts(text: string, { kind, status }: CallUpdate, unfolded: boolean): Part[] {
  if (unfolded) return paragraphs(plain(text).trimEnd(), 'dim');
  if (kind !== 'execute' && status !== 'failed') return [];
  const lines = text.trimEnd().split('\n');
  return [
    ...more(lines.length - FOLDED.output),
    ...lines.slice(-FOLDED.output).map((each) => line(plain(each), 'dim')),
  ];
}

function callParts(call: CallUpdate, unfolded: boolean): Part[] {
  if (!call.title) return [];
  const [style, mark] = CALL_MARKS[call.status ?? 'pending'];
  const title = oneLine(call.title);
  const head: Part = (width) =>
    prefixed(unfolded ? wrapped(title, width - 2) : [clipped(title, width - 2)], `${paint(style, mark)} `);
  const detail = (call.content ?? []).flatMap((item) =>
    item.type === 'diff'
      ? diffParts(item, unfolded)
      : isTextOutput(item)
        ? outputParts(item.content.text, call, unfolded)
        : [],
  );
  return [head, ...indented(detail)];
}

function updateParts(entry: UpdateEvent, unfolded: boolean): Part[] {
  if (isCall(entry)) return callParts(entry.update, unfolded);
  if (entry.update.sessionUpdate === 'compaction_update')
    return [line(`Compaction ${oneLine(entry.update.status).replace('_', ' ')}`, 'dim')];
  if (!isTextChunk(entry)) return [];
  const { text } = entry.update.content;
  if (entry.update.sessionUpdate !== 'agent_thought_chunk') return markdown(text);
  return unfolded
    ? paragraphs(`Thinking: ${plain(text).trim()}`, 'dim')
    : [line(`Thinking: ${oneLine(text.slice(0, FOLDED.lineLength))}`, 'dim')];
}

function entryParts(entry: Entry, unfolded: boolean): Part[] {
  switch (entry.type) {
    case 'update':
      return updateParts(entry, unfolded);
    case 'turn_started':
    case 'prompt_steered':
      return [
        BLANK,
        ...(entry.prompt
          ? paragraphs(`${oneLine(entry.prompt.author.name)}> ${promptText(entry.prompt)}`, 'bold')
          : []),
      ];
    case 'proposal':
      return entry.status === 'abandoned' ? [] : indented(markdown(entry.content), `${paint('magenta', '┃')} `);
    case 'ask_opened':
      return entry.closed ? [line(answerLine(entry.ask, entry.closed), 'yellow')] : [];
    case 'turn_ended': {
      const { stopReason, error } = entry.outcome;
      return stopReason === 'end_turn' ? [] : paragraphs(`[${stopReason}] ${plain(error?.message ?? '')}`, 'red');
    }
    case 'turn_changed':
      return hasChanges(entry.changes) ? [line(`${tallyText(entry.changes)} (Ctrl-F)`, 'dim')] : [];
    case 'remark':
      return paragraphs(plain(remarkText(entry)), remarkStyle(entry));
    case 'context_lost':
      return paragraphs(`The agent lost its context. ${plain(entry.reason)}`, 'yellow');
    default:
      return [];
  }
}

const isShortened = ({ whole, update }: CallEvent) =>
  isSettled(update.status) && (whole || update.content?.some((item) => hubMeta(item).omitted));

/** Lays out each entry once. An unfolded call that the hub has shortened is given to `complete`, for all of it. */
export function transcriptParts(
  unfolded: boolean,
  complete: (call: CallEvent, show: (whole: CallUpdate) => void) => void,
) {
  const known = new WeakMap<Entry, Part[]>();
  const remember = (entry: Entry, own: Part[]) => {
    const parts = laneOf(entry) === undefined ? own : indented(own, `${paint('dim', '│')} `);
    known.set(entry, parts);
    return parts;
  };
  return (entry: Entry): Part[] => {
    if (unfolded && !known.has(entry) && isCall(entry) && isShortened(entry))
      complete(entry, (whole) => remember(entry, callParts(whole, true)));
    return known.get(entry) ?? remember(entry, entryParts(entry, unfolded));
  };
}

/** For each index, the entries to show there. A turn's changes may be known only after the next turn has begun. */
export function withChangesAtTurnEnds(entries: readonly Entry[]): (index: number) => Entry[] {
  const changes = new Map<string, Entry>();
  for (const entry of entries) if (entry.type === 'turn_changed') changes.set(entry.turnId, entry);
  return (index) => {
    const entry = entries[index];
    if (!entry || entry.type === 'turn_changed') return [];
    const changed = entry.type === 'turn_ended' && changes.get(entry.turnId);
    return changed ? [entry, changed] : [entry];
  };
}

const signStyle = (text: string) => (text.startsWith('+') ? 'green' : text.startsWith('-') ? 'red' : undefined);

/** The whole of the open request, exactly as it is. */
export function askParts({ asks: [ask], subagents }: SessionState): Part[] {
  if (!ask) return [];
  const asker = subagents.find(({ id }) => id === ask.sub)?.title;
  return [
    BLANK,
    line(`${oneLine(asker ?? 'The agent')} asks:`, ['bold', 'yellow']),
    ...inParts(describeAsk(ask), (lines, width) => lines.flatMap((text) => wrapped(text, width, signStyle(text)))),
  ];
}
