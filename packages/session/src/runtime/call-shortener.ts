import { randomUUID } from 'node:crypto';
import {
  type acp,
  type CallEvent,
  extendOutput,
  isCall,
  isSettled,
  isTextChunk,
  isTextOutput,
  markdownOutput,
  type OpenCall,
  OUTPUT_LIMIT,
  type SessionEvent,
  safeCut,
  soleOutput,
  withText,
} from '@acphub/protocol';
import { isLargerThan, sizeOf } from '../core/size.ts';

/** Bytes of diffs and images, and of raw input and output, that travel with a tool call. */
const CONTENT_LIMIT = 1024 * 1024;
const RAW_LIMIT = OUTPUT_LIMIT;
/** A command may run for days. Past this much output, its updates are stored as they come. */
const REMEMBERED_LIMIT = 16 * 1024 * 1024;

function piecesOf(text: string): string[] {
  const pieces = [];
  for (let start = 0, end = 0; start < text.length; start = end) {
    end = safeCut(text, start + OUTPUT_LIMIT);
    pieces.push(text.slice(start, end));
  }
  return pieces;
}

function shortenContent(content: acp.ToolCallContent[]): acp.ToolCallContent[] {
  const kept: acp.ToolCallContent[] = [];
  let room = CONTENT_LIMIT;
  let omitted = 0;
  for (const item of content) {
    const short = isTextOutput(item) ? extendOutput(item, '') : item;
    const size = sizeOf(short);
    if (size > room) omitted += size;
    else {
      room -= size;
      kept.push(short);
    }
  }
  const label = markdownOutput(`[acphub shortened this output: ${omitted} bytes of it are left out]`);
  return omitted ? [...kept, { ...label, _meta: { acphub: { omitted } } }] : kept;
}

const isOversize = ({ content, rawInput, rawOutput }: CallEvent['update']) =>
  isLargerThan(RAW_LIMIT, rawInput) ||
  isLargerThan(RAW_LIMIT, rawOutput) ||
  isLargerThan(CONTENT_LIMIT, content) ||
  content?.some((item) => isTextOutput(item) && item.content.text.length > OUTPUT_LIMIT);

const keyOf = (id: string, sub = '') => `${sub} ${id}`;

const withinLimit = (raw: unknown) => (isLargerThan(RAW_LIMIT, raw) ? undefined : raw);

/**
 * Gives events the form in which they are stored and sent: output that extends a call's earlier output becomes its
 * suffix, long texts are cut into pieces, and what is too large to travel becomes an attachment. The session's state
 * is the same after either form.
 */
export class CallShortener {
  /** The whole output of each open call, or null while it has none that could be extended. */
  readonly #outputs = new Map<string, string | null>();
  /** Open calls whose output so far only an earlier hub knew. */
  readonly #unknown: Set<string>;

  constructor(openCalls: Pick<OpenCall, 'id' | 'sub'>[] = []) {
    this.#unknown = new Set(openCalls.map(({ id, sub }) => keyOf(id, sub)));
  }

  pack(events: SessionEvent[], attachments: Map<string, string>): SessionEvent[] {
    const packed: SessionEvent[] = [];
    for (const event of events) {
      if (isCall(event)) packed.push(...this.#packCall(event, attachments));
      else if (isTextChunk(event) && event.update.content.text.length > OUTPUT_LIMIT) {
        packed.push(...piecesOf(event.update.content.text).map((piece) => withText(event, piece)));
      } else packed.push(event);
    }
    return packed;
  }

  #packCall(original: CallEvent, attachments: Map<string, string>): CallEvent[] {
    const event = this.#asSuffix(original);
    const { update, sub, append = '' } = event;
    const pieces = append.length > OUTPUT_LIMIT ? piecesOf(append) : [];
    const last = pieces.length > 0 ? { ...event, append: pieces.pop() } : event;
    const packed = pieces.map((piece): CallEvent => {
      return {
        type: 'update',
        update: { sessionUpdate: 'tool_call_update', toolCallId: update.toolCallId },
        sub,
        append: piece,
      };
    });
    if (!isOversize(update)) return [...packed, last];

    const whole = `call/${randomUUID()}`;
    attachments.set(whole, JSON.stringify(last));
    const short = { rawInput: withinLimit(update.rawInput), rawOutput: withinLimit(update.rawOutput) };
    return [
      ...packed,
      {
        ...last,
        whole,
        update: { ...update, ...short, content: update.content ? shortenContent(update.content) : undefined },
      },
    ];
  }

  #asSuffix(event: CallEvent): CallEvent {
    const { update, sub, append = '' } = event;
    const key = keyOf(update.toolCallId, sub);
    if (update.content && this.#unknown.delete(key)) this.#outputs.set(key, null);
    const earlier = this.#outputs.get(key);
    if (earlier === undefined && update.sessionUpdate === 'tool_call_update') return event;

    const settled = isSettled(update.status);
    const text = update.content
      ? (soleOutput(update.content)?.content.text ?? null)
      : append
        ? (earlier ?? '') + append
        : earlier;
    if (settled || (text && text.length > REMEMBERED_LIMIT)) this.#outputs.delete(key);
    else this.#outputs.set(key, text ?? null);

    if (!earlier || !text || !update.content || update.sessionUpdate === 'tool_call') return event;
    if (text.slice(0, earlier.length) !== earlier) return event;
    // An agent that repeats its output usually repeats it in rawOutput too; the last copy is kept.
    const rawOutput = settled ? update.rawOutput : withinLimit(update.rawOutput);
    return { ...event, update: { ...update, content: undefined, rawOutput }, append: text.slice(earlier.length) };
  }
}
