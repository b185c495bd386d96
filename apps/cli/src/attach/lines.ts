// A session as lines of text that fit a width.
import {
  type CallUpdate,
  compare,
  type Entry,
  hasChanges,
  isCall,
  isTextChunk,
  isTextOutput,
  laneOf,
  remarkText,
  type SessionState,
  tallyText,
  type UpdateEvent,
} from '@acphub/client';
import wrapAnsi from 'wrap-ansi';
import { answerLine, describeAsk } from '../terminal/asks.ts';
import { promptText } from '../terminal/log-printer.ts';
import { oneLine, painter, plain } from '../terminal/output.ts';
import { remarkStyle } from '../terminal/remarks.ts';
import { truncate } from '../terminal/width.ts';

export const paint = painter(process.stdout);
type Style = Parameters<typeof paint>[0];

const OUTPUT_LINES = 4;
const DIFF_LINES = 12;

const untabbed = (text: string) => text.replaceAll('\t', '  ');

export const wrapped = (text: string, width: number, style?: Style): string[] =>
  wrapAnsi(untabbed(text), Math.max(width, 8), { hard: true, trim: false })
    .split('\n')
    .map((line) => (style && line ? paint(style, line) : line));

export const clipped = (text: string, width: number, style?: Style): string => {
  const line = truncate(untabbed(text).slice(0, 4 * width), width);
  return style ? paint(style, line) : line;
};

const linesOf = (text: string | null | undefined) => (text ? plain(text).trimEnd().split('\n') : []);

const diffStyle = (line: string) => (line.startsWith('+') ? 'green' : line.startsWith('-') ? 'red' : undefined);

const CALL_MARKS = {
  pending: ['dim', '○'],
  in_progress: ['cyan', '●'],
  completed: ['green', '✓'],
  failed: ['red', '✗'],
} as const;

function callLines({ title, status, kind, content }: CallUpdate, width: number): string[] {
  if (!title) return [];
  const [style, mark] = CALL_MARKS[status ?? 'pending'];
  const detail = (content ?? []).flatMap((item) => {
    if (item.type === 'diff') {
      const changed = compare(item)
        .hunks.flat()
        .filter((line) => !line.startsWith(' '));
      const shown = changed.slice(0, DIFF_LINES).map((line) => clipped(`  ${plain(line)}`, width, diffStyle(line)));
      return changed.length > DIFF_LINES ? [...shown, paint('dim', `  … ${changed.length - DIFF_LINES} more`)] : shown;
    }
    const shown = isTextOutput(item) && (kind === 'execute' || status === 'failed');
    return shown
      ? linesOf(item.content.text)
          .slice(-OUTPUT_LINES)
          .map((line) => clipped(`  ${line}`, width, 'dim'))
      : [];
  });
  return [`${paint(style, mark)} ${clipped(oneLine(title), width - 2)}`, ...detail];
}

function updateLines(entry: UpdateEvent, width: number, rows: number): string[] {
  if (isCall(entry)) return callLines(entry.update, width);
  if (entry.update.sessionUpdate === 'compaction_update')
    return [paint('dim', `Compaction ${oneLine(entry.update.status).replace('_', ' ')}`)];
  if (!isTextChunk(entry)) return [];
  // Only the end of an endless message can be on the screen.
  const text = plain(entry.update.content.text.slice(-rows * width)).trim();
  if (entry.update.sessionUpdate === 'agent_thought_chunk')
    return [clipped(`Thinking: ${oneLine(text.slice(0, width))}`, width, 'dim')];
  return wrapped(text, width);
}

function entryLines(entry: Entry, width: number, rows: number): string[] {
  switch (entry.type) {
    case 'update':
      return updateLines(entry, width, rows);
    case 'turn_started':
    case 'prompt_steered':
      return [
        '',
        ...(entry.prompt
          ? wrapped(`${oneLine(entry.prompt.author.name)}> ${promptText(entry.prompt)}`, width, 'bold')
          : []),
      ];
    case 'proposal':
      return entry.status === 'abandoned'
        ? []
        : wrapped(plain(entry.content).trim(), width - 2).map((line) => `${paint('magenta', '┃')} ${line}`);
    case 'ask_opened':
      return entry.closed ? [clipped(answerLine(entry.ask, entry.closed), width, 'yellow')] : [];
    case 'turn_ended': {
      const { stopReason, error } = entry.outcome;
      return stopReason === 'end_turn' ? [] : wrapped(`[${stopReason}] ${plain(error?.message ?? '')}`, width, 'red');
    }
    case 'turn_changed':
      return hasChanges(entry.changes) ? [clipped(tallyText(entry.changes), width, 'dim')] : [];
    case 'remark':
      return wrapped(plain(remarkText(entry)), width, remarkStyle(entry));
    case 'context_lost':
      return wrapped(`The agent lost its context. ${plain(entry.reason)}`, width, 'yellow');
    default:
      return [];
  }
}

/** The last `rows` lines of the transcript, or all of them if there are fewer. */
export function transcriptTail(entries: readonly Entry[], width: number, rows: number): string[] {
  let lines: string[] = [];
  for (let index = entries.length - 1; index >= 0 && lines.length < rows; index--) {
    const entry = entries[index] as Entry;
    const nested = laneOf(entry) !== undefined;
    const own = entryLines(entry, nested ? width - 2 : width, rows);
    lines = [...(nested ? own.map((line) => `${paint('dim', '│')} ${line}`) : own), ...lines];
  }
  return lines.slice(-rows);
}

/** The whole of the open request, which ends the transcript so that it can be scrolled through. */
export function askLines({ asks: [ask], subagents }: SessionState, width: number): string[] {
  if (!ask) return [];
  const asker = subagents.find(({ id }) => id === ask.sub)?.title;
  const heading = clipped(`${oneLine(asker ?? 'The agent')} asks:`, width, ['bold', 'yellow']);
  return ['', heading, ...describeAsk(ask).flatMap((line) => wrapped(line, width, diffStyle(line)))];
}
