import {
  type acp,
  hasChanges,
  isCall,
  isTextChunk,
  remarkText,
  type SessionEvent,
  type SessionState,
  tallyText,
} from '@acphub/client';
import { checklistLine, progressOf, STEP_STYLES } from './checklist.ts';
import { oneLine, painter, plain } from './output.ts';
import { remarkStyle } from './remarks.ts';

/** Shows a turn as it runs: the agent's reply on stdout, and its progress on stderr. */
export class TurnPrinter {
  readonly #write: (text: string) => void;
  /** On a terminal the reply streams. Elsewhere a message waits until it is whole, because an agent may take it back. */
  #streams: boolean;
  readonly #progressStream: NodeJS.WriteStream;
  readonly #paint: ReturnType<typeof painter>;
  readonly #checklists = new Map<string | undefined, string[]>();
  readonly #titles = new Map<string, string>();
  readonly #failed = new Set<string>();
  #message?: { id?: string | null; held: string; endsLine: boolean };
  #messages = 0;

  constructor(write: (text: string) => void, streams: boolean, progress: NodeJS.WriteStream = process.stderr) {
    this.#progressStream = progress;
    this.#paint = painter(progress);
    this.#write = write;
    this.#streams = streams;
  }

  show(event: SessionEvent, state: SessionState): void {
    if (isTextChunk(event)) {
      if (event.update.sessionUpdate === 'agent_message_chunk' && !event.sub)
        this.#say(event.update.messageId, event.update.content.text);
    } else if (event.type === 'proposal' && event.status === 'completed') this.#say(event.planId, event.content);
    else if (event.type === 'message_retracted' && this.#message?.id === event.messageId) this.#retract();
    else if (event.type === 'ask_opened') this.finish();
    else if (event.type === 'remark') this.#progress(this.#paint(remarkStyle(event), plain(remarkText(event))));
    else if (event.type === 'turn_changed' && hasChanges(event.changes))
      this.#progress(this.#paint('dim', tallyText(event.changes)));
    else if (event.type === 'context_lost')
      this.#progress(this.#paint('yellow', `The agent lost its context. ${oneLine(event.reason)}`));
    else if (event.type === 'update') {
      const who = state.subagents.find(({ id }) => id === event.sub)?.title;
      const prefix = who ? this.#paint('dim', `${oneLine(who)} › `) : '';
      const { update } = event;
      if (update.sessionUpdate === 'plan') this.#showChecklist(event.sub, prefix, update.entries);
      else if (update.sessionUpdate === 'notice') {
        this.#progress(this.#paint('yellow', oneLine(remarkText(update))));
      } else if (isCall(event)) this.#showCall(prefix, event.update);
    }
  }

  /** From now on, shows text as it comes. */
  stream(): void {
    this.#streams = true;
    if (this.#message) this.#say(this.#message.id, '');
  }

  /** Ends the message that is being shown. */
  finish(): void {
    const message = this.#message;
    this.#message = undefined;
    if (message) this.#write(message.held + (message.endsLine ? '' : '\n'));
  }

  #say(id: string | null | undefined, raw: string): void {
    const text = plain(raw);
    if (!text && !this.#message?.held) return;
    if (!this.#message || this.#message.id !== id) {
      this.finish();
      this.#message = { id, held: this.#messages++ > 0 ? '\n' : '', endsLine: true };
    }
    this.#message.held += text;
    if (text) this.#message.endsLine = text.endsWith('\n');
    if (!this.#streams) return;
    this.#write(this.#message.held);
    this.#message.held = '';
  }

  #retract(): void {
    if (this.#streams) return this.finish();
    this.#message = undefined;
    this.#messages--;
  }

  #progress(line: string): void {
    // On a terminal the two streams share a cursor.
    if (this.#streams || this.#progressStream === process.stdout) this.finish();
    this.#progressStream.write(`${line}\n`);
  }

  #showCall(
    prefix: string,
    { sessionUpdate, toolCallId, title, status }: acp.ToolCallUpdate & { sessionUpdate: string },
  ): void {
    // An agent may still report the end of a call that was stopped.
    if (sessionUpdate === 'tool_call') this.#failed.delete(toolCallId);
    else if (this.#failed.has(toolCallId)) return;
    if (status === 'failed') this.#failed.add(toolCallId);
    if (title) this.#titles.set(toolCallId, oneLine(title));
    const line = this.#titles.get(toolCallId);
    if (line === undefined) return;
    if (sessionUpdate === 'tool_call') this.finish();
    if (status === 'failed') this.#progress(`${prefix}${this.#paint('red', `✗ ${line}`)}`);
    else if (sessionUpdate === 'tool_call') this.#progress(`${prefix}${this.#paint('dim', `• ${line}`)}`);
    if (status === 'failed' || status === 'completed') this.#titles.delete(toolCallId);
  }

  /** Only the lines that changed, so that a long list does not scroll the rest away. */
  #showChecklist(sub: string | undefined, prefix: string, entries: acp.PlanEntry[]): void {
    const before = new Set(this.#checklists.get(sub));
    this.#checklists.set(sub, entries.map(checklistLine));
    for (const entry of entries) {
      const line = checklistLine(entry);
      if (!before.has(line))
        this.#progress(
          `${prefix}${this.#paint('dim', progressOf(entries))} ${this.#paint(STEP_STYLES[entry.status], line)}`,
        );
    }
  }
}
