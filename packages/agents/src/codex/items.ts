import { remark } from '@acphub/protocol';
import { callChanged, callStarted, compaction, messageChunk, thoughtChunk } from '../event-builders.ts';
import { assertKnown } from '../message-kinds.ts';
import { take } from '../requests.ts';
import { noteSubagent } from './subagents.ts';
import { describeItem, describeOutcome } from './tools.ts';
import type { CodexWire, Item } from './wire.ts';

const reportBackground = ({ state, emit }: CodexWire) =>
  emit({ type: 'background_changed', tasks: Object.values(state.runningCommands).filter(Boolean).length });

/** Commands that are still running when a turn ends go on in Codex's background terminals. */
export function moveCommandsToBackground(wire: CodexWire) {
  const { runningCommands } = wire.state;
  for (const id of Object.keys(runningCommands)) runningCommands[id] = true;
  reportBackground(wire);
}

export function startItem(wire: CodexWire, item: Item, sub: string | undefined) {
  const { state, emit, setup } = wire;
  switch (item.type) {
    case 'plan':
      // After a steer or a retry the same plan starts over.
      return emit({ type: 'plan.drafted', planId: item.id, sub, text: '', replace: true });
    case 'contextCompaction':
      return emit(compaction(item.id, 'in_progress', sub));
    case 'hookPrompt':
      return emit(remark('info', 'A hook told the agent to go on', item.fragments.map(({ text }) => text).join('\n')));
    case 'subAgentActivity':
      if (item.kind !== 'started') return;
      return noteSubagent(wire, item.agentThreadId, {
        parent: sub,
        title: item.agentPath.split('/').at(-1) || 'Subagent',
      });
    default: {
      if (item.type === 'commandExecution') state.runningCommands[item.id] = false;
      if (item.type === 'fileChange') state.changes[item.id] = item.changes;
      const call = describeItem(item, setup.cwd);
      if (call) emit(callStarted(item.id, call, sub));
      else assertKnown('codexItems', item.type);
    }
  }
}

/** FNV-1a, which can be continued. White space does not count, because a completed message may be trimmed. */
function digestOf(text: string, digest = 0x811c9dc5 | 0): number {
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code > 32) digest = Math.imul(digest ^ code, 0x01000193);
  }
  return digest;
}

export function extendItem(
  { state, emit }: CodexWire,
  method: string,
  id: string,
  delta: string,
  sub: string | undefined,
) {
  if (method === 'item/plan/delta') {
    if (state.turn && delta.trim()) state.turn.draftId = id;
    return emit({ type: 'plan.drafted', planId: id, sub, text: delta });
  }
  if (method === 'item/commandExecution/outputDelta') return emit({ ...callChanged(id, {}, sub), append: delta });
  const { length = 0, digest } = state.streams[id] ?? {};
  state.streams[id] = { length: length + delta.length, digest: digestOf(delta, digest), sub };
  emit((method === 'item/agentMessage/delta' ? messageChunk : thoughtChunk)(id, delta, sub));
}

/** The completed text is authoritative. Notes and questions that do not block have no deltas at all. */
function completeMessage({ state, emit }: CodexWire, id: string, text: string, sub: string | undefined) {
  const { length = 0, digest = digestOf('') } = take(state.streams, id) ?? {};
  if (!text.trim() || digestOf(text) === digest) return;
  if (digestOf(text.slice(0, length)) === digest) return emit(messageChunk(id, text.slice(length), sub));
  emit({ type: 'message_retracted', messageId: id });
  emit(messageChunk(`${id}:final`, text, sub));
}

export function completeItem(wire: CodexWire, item: Item, sub: string | undefined) {
  const { state, emit, setup } = wire;
  switch (item.type) {
    case 'agentMessage':
      return completeMessage(wire, item.id, item.text, sub);
    case 'reasoning':
      if (take(state.streams, item.id) || !item.summary?.length) return;
      return emit(thoughtChunk(item.id, item.summary.join('\n\n'), sub));
    case 'plan': {
      if (!sub && state.turn && (item.text.trim() || state.turn.draftId === item.id)) state.turn.planId = item.id;
      const messageMeta = { codex: { phase: 'final_answer' } };
      return emit({ type: 'plan.proposed', planId: item.id, content: item.text, sub, messageMeta });
    }
    case 'contextCompaction':
      return emit(compaction(item.id, 'completed', sub));
    default: {
      take(state.changes, item.id);
      const call = describeItem(item, setup.cwd);
      if (call) emit(callChanged(item.id, { title: call.title, ...describeOutcome(item) }, sub));
      if (take(state.runningCommands, item.id)) reportBackground(wire);
    }
  }
}

/** A stream that is retried starts again, so what it had sent is void. */
export function retractStreams({ state, emit }: CodexWire, sub: string | undefined) {
  for (const [messageId, stream] of Object.entries(state.streams)) {
    if (stream.sub === sub && take(state.streams, messageId)) emit({ type: 'message_retracted', messageId });
  }
}
