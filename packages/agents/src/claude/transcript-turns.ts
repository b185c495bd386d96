// The rows of a transcript's live branch as turns, through the driver's own translations.
import { stripVTControlCharacters } from 'node:util';
import { type acp, headline, type Outcome, remark, textOf } from '@acphub/protocol';
import { asText, compaction, messageChunk } from '../event-builders.ts';
import { offlineWire } from '../offline-wire.ts';
import type { Profile } from '../profiles.ts';
import { CUT_OFF, type StoredTurn } from '../stored-turns.ts';
import { claudeDriver } from './driver.ts';
import { receiveAssistant, receiveUser } from './messages.ts';
import { remarkIn } from './remarks.ts';
import { promptIn, type Row, tagged, timeOf, typedContent } from './transcript-file.ts';
import { apiFailure, hookFailure } from './turns.ts';
import type { ClaudeWire } from './wire.ts';

export interface ClaudeTurn extends StoredTurn {
  uuid?: string;
  /** The uuid of the model's last message in it. */
  lastMessage?: string;
  /** It gave the model nothing to do, as with /model. */
  local: boolean;
}

const ENDED: Outcome = { stopReason: 'end_turn' };

const rawText = ({ message: { content } }: Extract<Row, { type: 'user' }>) =>
  typeof content === 'string' ? content : textOf(content as acp.ContentBlock[]);

/** Whether this row opens a turn: with a prompt, or with something that Claude was told by a timer or a task. */
export const opensTurn = (row: Row): boolean =>
  promptIn(row).length > 0 ||
  (row.type === 'user' && (row.turnOrigin !== undefined || rawText(row).startsWith('<task-notification>')));

function showLocalOutput(wire: ClaudeWire, turn: ClaudeTurn, uuid: string | undefined, text: string) {
  const outputs = ['local-command-stdout', 'local-command-stderr', 'bash-stdout', 'bash-stderr'].map((tag) =>
    tagged(text, tag),
  );
  if (!/^<(local-command|bash)-std/.test(text)) return;
  const output = stripVTControlCharacters(outputs.filter(Boolean).join('\n'));
  if (output) wire.emit(messageChunk(`${uuid}:output`, output));
  turn.outcome = ENDED;
}

function readReply(wire: ClaudeWire, turn: ClaudeTurn, row: Extract<Row, { type: 'assistant' }>) {
  const { content, stop_reason: reason } = row.message;
  turn.local = false;
  if (row.isApiErrorMessage && reason !== 'refusal') {
    const said = textOf(content as acp.ContentBlock[]);
    turn.outcome = { stopReason: 'failed', error: apiFailure(wire, row.error, row.apiErrorStatus, said) };
    return;
  }
  receiveAssistant(wire, row);
  turn.lastMessage = row.uuid;
  if (reason === 'refusal' || reason === 'max_tokens') turn.outcome = { stopReason: reason };
  else turn.outcome = reason === 'tool_use' || content.at(-1)?.type !== 'text' ? CUT_OFF : ENDED;
}

/** Adds a row to its turn. Returns whether the row's time counts towards the turn's end: some are written between turns. */
function readRow(wire: ClaudeWire, turn: ClaudeTurn, row: Row): boolean {
  switch (row.type) {
    case 'assistant':
      // On a resume, Claude pads a turn that has no reply.
      if (row.message.model === '<synthetic>' && !row.isApiErrorMessage) return false;
      readReply(wire, turn, row);
      return true;
    case 'user': {
      if (row.isMeta || row.isCompactSummary) return false;
      const text = rawText(row);
      receiveUser(wire, { ...row, tool_use_result: row.toolUseResult });
      if (text.startsWith('[Request interrupted')) turn.outcome = { stopReason: 'cancelled' };
      showLocalOutput(wire, turn, row.uuid, text);
      return true;
    }
    case 'system': {
      if (row.subtype === 'local_command') {
        showLocalOutput(wire, turn, row.uuid, row.content);
        return true;
      }
      if (row.subtype === 'informational' && row.promptSubmitEnding) {
        turn.outcome = hookFailure(wire, row.content);
        return true;
      }
      const said = row.subtype === 'compact_boundary' ? compaction(row.uuid, 'completed') : remarkIn(row);
      if (said) wire.emit(said);
      return false;
    }
    case 'attachment': {
      const { type, prompt, commandMode = 'prompt', hookName, stderr, content } = row.attachment;
      const steer = type === 'queued_command' && commandMode === 'prompt' ? typedContent(prompt) : [];
      if (steer.length > 0) turn.items.push({ type: 'steered', content: steer, at: timeOf(row) });
      else if (type === 'hook_non_blocking_error') wire.emit(remark('warning', `The hook ${hookName} failed`, stderr));
      else if (type === 'hook_system_message') wire.emit(remark('info', `The hook ${hookName} says`, asText(content)));
      return false;
    }
    default:
      return false;
  }
}

export async function* turnsIn(rows: AsyncIterable<Row>, profile: Profile, cwd: string): AsyncGenerator<ClaudeTurn> {
  const { wire, takeOutput } = offlineWire(claudeDriver, profile, cwd);
  let turn: ClaudeTurn | undefined;
  let title: string | undefined;
  for await (const row of rows) {
    title = asText(row.customTitle) ?? title;
    if (opensTurn(row) || (!turn && row.type === 'assistant')) {
      if (turn) yield turn;
      const prompt = promptIn(row);
      const startedAt = timeOf(row);
      const command = /^[/!]\S*/.exec(textOf(prompt))?.[0];
      const local = command?.startsWith('/') === true && command !== '/compact';
      turn = {
        uuid: row.uuid,
        prompt: prompt.length > 0 ? prompt : undefined,
        startedAt,
        endedAt: startedAt,
        outcome: command ? ENDED : CUT_OFF,
        items: [],
        local,
      };
    }
    if (!turn) continue;
    // Rows are not always written in the order of their times.
    if (readRow(wire, turn, row)) turn.endedAt = Math.max(turn.endedAt ?? 0, timeOf(row) ?? 0) || undefined;
    // Jobs that were scheduled then ended with that process.
    turn.items.push(...takeOutput().filter(({ type }) => type !== 'schedule_changed'));
  }
  if (turn && title) turn.items.push({ type: 'titled', title: headline(title) });
  if (turn) yield turn;
}
