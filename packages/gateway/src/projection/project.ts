import {
  type acp,
  headline,
  initialState,
  isCall,
  markdownOutput,
  noticeEvent,
  type Prompt,
  type ProposalEvent,
  remarkText,
  type SessionEvent,
  type SessionState,
  type Subagent,
  type ToolCallFields,
  textBlock,
  type UpdateEvent,
  updateEvent,
  verbatimOutput,
  wordsOf,
} from '@acphub/protocol';
import { askClosed, askOpened } from './asks.ts';
import type { Viewpoint } from './audience.ts';
import { presentContent, projectCall } from './calls.ts';
import { checklistMessage, narrate } from './narration.ts';
import { optionsFor } from './options.ts';
import { childState, findSubagent, outermost, redrawnBy, subagentContent } from './subagents.ts';

const NONE: UpdateEvent[] = [];

/** A fact that ACP v1 has no update for. A tool call shows on every client, and is not taken for the agent's words. */
const card = (toolCallId: string, fields: ToolCallFields, sub?: string) =>
  updateEvent({ sessionUpdate: 'tool_call', toolCallId, kind: 'other', ...fields }, sub);

const promptChunks = ({ id: messageId, content, author }: Prompt): UpdateEvent[] =>
  content.map((block) =>
    updateEvent({
      sessionUpdate: 'user_message_chunk',
      messageId,
      content: block,
      _meta: { acphub: { author: author.name } },
    }),
  );

function projectProposal(
  { audience }: Viewpoint,
  { planId, status, content, sub, messageMeta }: ProposalEvent,
): UpdateEvent[] {
  const lane = audience.subagents ? sub : undefined;
  if (audience.plan) {
    if (status === 'abandoned') return [updateEvent({ sessionUpdate: 'plan_removed', planId }, lane)];
    return [updateEvent({ sessionUpdate: 'plan_update', plan: { type: 'markdown', planId, content } }, lane)];
  }
  if (status !== 'completed') return NONE;
  return [
    updateEvent(
      { sessionUpdate: 'agent_message_chunk', messageId: planId, content: textBlock(content), _meta: messageMeta },
      lane,
    ),
  ];
}

function compactionCard({ compactionId, status, error }: acp.CompactionUpdate, sub: string | undefined): UpdateEvent {
  const ended = status === 'completed' ? status : 'failed';
  const content = error ? [verbatimOutput(error)] : undefined;
  const fields = { title: 'Compact the conversation', kind: 'think' as const, content };
  return card(`compaction-${compactionId}`, { ...fields, status: status === 'in_progress' ? status : ended }, sub);
}

function noticeAsThought(notice: acp.Notice, sub?: string): UpdateEvent {
  const content = textBlock(`\n${remarkText(notice)}\n`);
  return updateEvent(
    { sessionUpdate: 'agent_thought_chunk', content, _meta: { acphub: { notice: notice.severity } } },
    sub,
  );
}

/** Redraws the tool call that a subagent lives in. */
function hostCall(
  viewpoint: Viewpoint,
  state: SessionState,
  subagent: Subagent | undefined,
  { evenIfEmpty = false } = {},
): UpdateEvent[] {
  if (!subagent) return NONE;
  const content = presentContent(viewpoint, state, subagentContent(viewpoint, state, subagent));
  if (content.length === 0 && !evenIfEmpty) return NONE;
  return [
    updateEvent({ sessionUpdate: 'tool_call_update', toolCallId: subagent.toolCallId, content }, subagent.parent),
  ];
}

function projectUpdate(
  viewpoint: Viewpoint,
  event: UpdateEvent,
  before: SessionState,
  after: SessionState,
): UpdateEvent[] {
  const { audience } = viewpoint;
  const { update, sub } = event;
  if (sub !== undefined) {
    if (!findSubagent(after, sub)) return NONE;
    if (!audience.subagents) return hostCall(viewpoint, after, redrawnBy(event, before, after), { evenIfEmpty: true });
  }
  if (isCall(event)) return projectCall(viewpoint, event, before, after);
  switch (update.sessionUpdate) {
    case 'config_option_update':
      return [updateEvent({ ...update, configOptions: optionsFor(update.configOptions, audience) }, sub)];
    case 'notice':
      if (audience.notices) return [event];
      return update.severity === 'info' ? NONE : [noticeAsThought(update, sub)];
    case 'compaction_update':
      return [audience.compaction ? event : compactionCard(update, sub)];
    case 'compaction_summary_chunk':
      return audience.compaction ? [event] : NONE;
    // The hub asks agents for none of these, and they name things that its clients cannot reach.
    case 'cursor_update':
    case 'prompt_suggestions_update':
    case 'session_message':
    case 'session_message_chunk':
      return NONE;
    default:
      return [event];
  }
}

const askerState = (viewpoint: Viewpoint, state: SessionState, sub: string | undefined): UpdateEvent[] => {
  const asker = viewpoint.audience.subagents ? findSubagent(state, sub) : undefined;
  return asker ? [childState(viewpoint, state, asker)] : NONE;
};

function projectEvent(
  viewpoint: Viewpoint,
  event: SessionEvent,
  before: SessionState,
  after: SessionState,
): UpdateEvent[] {
  switch (event.type) {
    case 'update':
      return projectUpdate(viewpoint, event, before, after);
    case 'proposal':
      return projectProposal(viewpoint, event);
    case 'subagent': {
      const { id } = event.subagent;
      if (!viewpoint.audience.subagents) return hostCall(viewpoint, after, outermost(after, id));
      return [childState(viewpoint, after, event.subagent), ...hostCall(viewpoint, after, findSubagent(after, id))];
    }
    case 'turn_started':
    case 'prompt_steered':
      return event.prompt ? promptChunks(event.prompt) : NONE;
    case 'prompt_queued': {
      const { author, content } = event.prompt;
      return viewpoint.audience.notices
        ? [noticeEvent('info', `${author.name} queued a prompt`, headline(wordsOf(content)))]
        : NONE;
    }
    case 'prompt_returned': {
      const { id, content } = event.prompt;
      const text = `The agent never got "${headline(wordsOf(content))}". It is held in the queue.`;
      return [
        card(`returned-${id}-${before.lastTurn?.endedAt ?? 0}`, {
          title: 'A prompt was not sent',
          status: 'failed',
          content: [verbatimOutput(text)],
        }),
      ];
    }
    case 'turn_ended': {
      const { stopReason, error } = event.outcome;
      if (!error) return NONE;
      const title = stopReason === 'failed' ? 'The turn failed' : 'The turn was interrupted';
      return [card(`turn-${event.turnId}`, { title, status: 'failed', content: [verbatimOutput(error.message)] })];
    }
    case 'remark':
      return [
        viewpoint.audience.notices
          ? noticeEvent(event.severity, event.title, event.description)
          : noticeAsThought(event),
      ];
    case 'context_lost': {
      const content = [markdownOutput(`${event.reason} It starts afresh; the history here is intact.`)];
      return [card(`context-${event.id}`, { title: 'The agent lost its context', status: 'failed', content })];
    }
    case 'ask_opened':
      return [...askOpened(viewpoint, after, event.ask), ...askerState(viewpoint, after, event.ask.sub)];
    case 'ask_closed': {
      const ask = before.asks.find(({ id }) => id === event.askId);
      return ask ? [...askClosed(viewpoint, ask, event.answer), ...askerState(viewpoint, after, ask.sub)] : NONE;
    }
    case 'titled':
      return [updateEvent({ sessionUpdate: 'session_info_update', title: event.title })];
    default:
      return NONE;
  }
}

/** One event as the ACP updates that this client understands. Live delivery and replay both go through here. */
export function project(
  viewpoint: Viewpoint,
  event: SessionEvent,
  before: SessionState,
  after: SessionState,
): UpdateEvent[] {
  const updates = projectEvent(viewpoint, event, before, after);
  // A loaded history shows everyone's prompts, and ends with the checklist.
  if (!viewpoint.audience.ownPromptsOnly || viewpoint.replaying) return updates;
  return [...updates, ...narrate(viewpoint, event, before)];
}

/** The changes that an editor takes in even while it shows nothing of the conversation. */
export function changedSettings({ audience }: Viewpoint, before: SessionState, after: SessionState): UpdateEvent[] {
  const { title, commands, usage, options } = after;
  const updates: UpdateEvent[] = [];
  if (title && title !== before.title) updates.push(updateEvent({ sessionUpdate: 'session_info_update', title }));
  if (commands !== before.commands && commands.length + before.commands.length > 0)
    updates.push(updateEvent({ sessionUpdate: 'available_commands_update', availableCommands: commands }));
  if (usage && usage !== before.usage) updates.push(updateEvent({ sessionUpdate: 'usage_update', ...usage }));
  if (options !== before.options)
    updates.push(updateEvent({ sessionUpdate: 'config_option_update', configOptions: optionsFor(options, audience) }));
  return updates;
}

/** What a replay leaves to the end, because only its latest value matters. */
export function currentState(viewpoint: Viewpoint, state: SessionState): UpdateEvent[] {
  const { audience } = viewpoint;
  const { checklist, subagents, options } = state;
  // The options are in the response.
  const updates = changedSettings(viewpoint, { ...initialState, options }, state);
  if (audience.ownPromptsOnly) updates.push(...checklistMessage([], checklist));
  for (const { id, checklist: entries } of [...(audience.subagents ? subagents : []), { id: undefined, checklist }]) {
    if (entries.length > 0) updates.push(updateEvent({ sessionUpdate: 'plan', entries }, id));
  }
  return updates;
}

/** What a client that takes no history needs in order to make sense of what follows. */
export function workUnderWay(viewpoint: Viewpoint, state: SessionState): UpdateEvent[] {
  const { subagents } = viewpoint.audience;
  const children = subagents ? state.subagents.map((subagent) => childState(viewpoint, state, subagent)) : NONE;
  const calls = state.calls
    .filter(({ sub }) => subagents || sub === undefined)
    .flatMap(({ id, sub, title, status, output, terminal }) => {
      const update = {
        sessionUpdate: 'tool_call' as const,
        toolCallId: id,
        title,
        kind: terminal && ('execute' as const),
        status,
        content: output ? [output] : [],
      };
      return projectCall(viewpoint, updateEvent(update, sub), initialState, state);
    });
  const plan = state.proposal && state.asks.length > 0 ? projectProposal(viewpoint, state.proposal) : NONE;
  return [...children, ...calls, ...plan, ...state.asks.flatMap((ask) => askOpened(viewpoint, state, ask))];
}
