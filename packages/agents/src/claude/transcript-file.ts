// Claude's transcript is a tree of rows, in the order in which they were written. The model has one branch of it.
import { createReadStream } from 'node:fs';
import { setImmediate as nextTick } from 'node:timers/promises';
import { type acp, isRecord, LineSplitter, textBlock } from '@acphub/protocol';
import { resultContent } from '../event-builders.ts';
import { ORIGINAL_PROMPT } from './turns.ts';
import type { AssistantFrame, SystemFrame, UserFrame } from './wire.ts';

interface Attachment {
  type: string;
  prompt?: unknown;
  commandMode?: string;
  hookName?: string;
  stderr?: string;
  content?: unknown;
}

/** A line of a transcript. Those of the conversation have the shape of stream-json frames. */
export type Row = (
  | (AssistantFrame & {
      isApiErrorMessage?: boolean;
      apiErrorStatus?: number;
      message: { stop_reason?: string | null };
    })
  | (UserFrame & {
      toolUseResult?: unknown;
      isCompactSummary?: boolean;
      turnOrigin?: string;
      origin?: { kind: string };
    })
  | SystemFrame
  | { type: 'system'; subtype: 'local_command'; content: string }
  | { type: 'attachment'; attachment: Attachment }
  | { type: 'last-prompt'; leafUuid?: string | null; explicit?: boolean }
  | { type: 'custom-title' | 'ai-title' | 'summary' | 'relocated' }
) & {
  uuid?: string;
  parentUuid?: string | null;
  /** A compaction begins a new tree, and names where the old one ended. */
  logicalParentUuid?: string;
  cwd?: string;
  timestamp?: string;
  isSidechain?: boolean;
  isMeta?: boolean;
  /** On the row with which a hook ended a prompt. One that was not kept has no row of its own. */
  promptSubmitEnding?: { promptKept: boolean };
  customTitle?: string;
  aiTitle?: string;
  summary?: string;
  relocatedCwd?: string;
};

/** A file that is being written may end in half a line. */
export function parseRow(line: string): Row | undefined {
  try {
    const row: unknown = JSON.parse(line);
    if (!isRecord(row) || row.isSidechain) return undefined;
    const isMessage = row.type === 'user' || row.type === 'assistant';
    const content = isRecord(row.message) ? row.message.content : undefined;
    const readable = Array.isArray(content)
      ? content.every(isRecord)
      : typeof content === 'string' && row.type === 'user';
    return (isMessage && !readable ? { ...row, type: 'unreadable' } : row) as Row;
  } catch {
    return undefined;
  }
}

export async function* rowsOf(file: string): AsyncGenerator<Row> {
  const splitter = new LineSplitter();
  for await (const text of createReadStream(file, 'utf8'))
    yield* splitter.push(text).flatMap((line) => parseRow(line) ?? []);
  yield* [parseRow(splitter.partial) ?? []].flat();
}

export const timeOf = (row: Row): number | undefined => Date.parse(row.timestamp ?? '') || undefined;

const answersCall = (row: Row) =>
  row.type === 'user' &&
  Array.isArray(row.message.content) &&
  row.message.content.some(({ type }) => type === 'tool_result');

/** Other sessions get their turn while a long conversation is walked. */
const NODES_PER_TICK = 5000;

/** The uuids from the latest row back to the first. A rewind leaves the rows that it abandons off this path. */
async function liveBranch(file: string): Promise<Set<string>> {
  const nodes = new Map<string, { parent?: string; reply?: string; answersCall: boolean }>();
  let leaf: string | undefined;
  for await (const row of rowsOf(file)) {
    if (row.type === 'last-prompt' && row.explicit) leaf = row.leafUuid ?? undefined;
    if (!row.uuid || row.parentUuid === undefined) continue;
    // A compaction may write the rows that it keeps a second time.
    if (!nodes.has(row.uuid)) {
      const parent =
        row.parentUuid ??
        (row.type === 'system' && row.subtype === 'compact_boundary' ? (row.logicalParentUuid ?? leaf) : undefined);
      nodes.set(row.uuid, {
        parent,
        reply: row.type === 'assistant' ? row.message.id : undefined,
        answersCall: answersCall(row),
      });
    }
    leaf = row.uuid;
  }
  const branch = new Set<string>();
  const replies = new Set<string>();
  let visited = 0;
  for (let uuid = leaf; uuid && !branch.has(uuid); uuid = nodes.get(uuid)?.parent) {
    branch.add(uuid);
    const reply = nodes.get(uuid)?.reply;
    if (reply !== undefined) replies.add(reply);
    if (++visited % NODES_PER_TICK === 0) await nextTick();
  }
  // Parallel calls fork the tree: each is a row of the same reply, and the parent of its own result.
  for (const [uuid, { parent = '', reply = '', answersCall }] of nodes) {
    if (replies.has(reply) || (answersCall && branch.has(parent))) branch.add(uuid);
    if (++visited % NODES_PER_TICK === 0) await nextTick();
  }
  return branch;
}

/** The rows of the live branch, and those such as titles that are on none. */
export async function* liveRows(file: string): AsyncGenerator<Row> {
  const branch = await liveBranch(file);
  for await (const row of rowsOf(file)) if (!row.uuid || branch.delete(row.uuid)) yield row;
}

/** What Claude and editors put into the user's message. */
const NOT_TYPED =
  /^\s*(<(local-command-|bash-std|task-notification|system-reminder|ide_|user-prompt-submit-hook|session-start-hook)|\[Request interrupted)/;

export const tagged = (text: string, tag: string): string | undefined =>
  new RegExp(`<${tag}>(.*?)</${tag}>`, 's').exec(text)?.[1]?.trim();

function asTyped(text: string): string {
  if (text.startsWith('<bash-input>')) return `!${tagged(text, 'bash-input')}`;
  const command = /^\s*<command-/.test(text) && tagged(text, 'command-name');
  return command ? `/${command.replace(/^\//, '')} ${tagged(text, 'command-args') ?? ''}`.trimEnd() : text;
}

/** A message's content as the person typed it. */
export function typedContent(content: unknown): acp.ContentBlock[] {
  const blocks = Array.isArray(content) ? content : [textBlock(String(content ?? ''))];
  const shown = blocks.flatMap((block) => {
    if (block.type === 'tool_result') return [];
    return block.type === 'text' || (block.source?.type === 'base64' && block.type === 'image')
      ? block
      : textBlock(`(${block.type})`);
  });
  return resultContent(shown).flatMap((item): acp.ContentBlock | [] => {
    if (item.type !== 'content') return [];
    if (item.content.type !== 'text') return item.content;
    const { text } = item.content;
    return !text || NOT_TYPED.test(text) ? [] : textBlock(asTyped(text));
  });
}

export function promptIn(row: Row): acp.ContentBlock[] {
  if (row.type === 'system' && row.subtype === 'local_command') return typedContent(row.content);
  if (row.type === 'system' && row.subtype === 'informational' && row.promptSubmitEnding?.promptKept === false)
    return typedContent(ORIGINAL_PROMPT.exec(row.content)?.[1]);
  if (row.type !== 'user' || row.isMeta || row.isCompactSummary || answersCall(row)) return [];
  return typedContent(row.message.content);
}
