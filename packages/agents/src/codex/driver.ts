import { headline, noticeEvent, textBlock } from '@acphub/protocol';
import type { AgentCommand, Driver } from '../driver.ts';
import { asText, callChanged, checklistFrom } from '../event-builders.ts';
import { emptyRecord, take } from '../requests.ts';
import { answerAsk, openAsk, withdrawAsk } from './asks.ts';
import { completeItem, extendItem, retractStreams, startItem } from './items.ts';
import { launchArguments } from './launch.ts';
import { receiveLog, receiveRemark } from './remarks.ts';
import { changeFor, configure, settleConfigure } from './settings.ts';
import { continueStartup, finishStartup, listSkills, open } from './startup.ts';
import { noteSubagentTurn } from './subagents.ts';
import { continueThread, openThread, releaseThreadIfIdle } from './thread.ts';
import { describeChanges } from './tools.ts';
import {
  cancel,
  decidePlan,
  notePromptReceived,
  noteTurnCompleted,
  noteTurnStarted,
  noteUsage,
  sendPrompt,
  settleRename,
  settleSteer,
  settleTurnStart,
  startApprovedPlan,
} from './turns.ts';
import { type CodexState, type CodexWire, type Message, type Notification, type Response, subOf } from './wire.ts';

function runCommand(wire: CodexWire, command: AgentCommand) {
  const { state } = wire;
  if (state.deferred) return void state.deferred.push(command);
  if (state.released && command.type !== 'cancel') {
    state.deferred = [command];
    return openThread(wire);
  }
  switch (command.type) {
    case 'prompt':
      return sendPrompt(wire, command.content);
    case 'cancel':
      return state.released ? undefined : cancel(wire);
    case 'answer':
      // Codex's rejections carry no words. In place of an answer to a plan, a prompt is its rejection.
      if (command.answer.action === 'select' && command.answer.message)
        sendPrompt(wire, [textBlock(command.answer.message)]);
      return decidePlan(wire, command.askId, command.answer) || answerAsk(wire, command.askId, command.answer);
    case 'configure':
      return configure(wire, changeFor(state, command.optionId, command.value), { ticket: command.ticket });
  }
}

function threadOpened(wire: CodexWire) {
  const { deferred = [] } = wire.state;
  Object.assign(wire.state, { released: false, deferred: undefined });
  finishStartup(wire);
  for (const command of deferred) runCommand(wire, command);
}

function receiveResponse(wire: CodexWire, response: Response) {
  const note = take(wire.state.sent, response.id);
  if (!note) return;
  switch (note.for) {
    case 'turn':
      return settleTurnStart(wire, response);
    case 'rename':
      return settleRename(wire, note.name, response);
    case 'steer':
      return settleSteer(wire, note.content, response);
    case 'configure':
      settleConfigure(wire, note, response);
      if (note.andStart) return startApprovedPlan(wire, response);
      return wire.state.turn ? undefined : releaseThreadIfIdle(wire);
    case 'thread':
    case 'own_choice':
    case 'thread_settings':
    case 'terminals':
      return continueThread(wire, note.for, response) ? threadOpened(wire) : undefined;
    default:
      return continueStartup(wire, note.for, response);
  }
}

function receiveNotification(wire: CodexWire, notification: Notification) {
  const { method, params } = notification;
  const sub = subOf(wire, (params as { threadId?: string }).threadId);
  switch (method) {
    case 'item/agentMessage/delta':
    case 'item/reasoning/summaryTextDelta':
    case 'item/reasoning/textDelta':
    case 'item/plan/delta':
    case 'item/commandExecution/outputDelta':
      return extendItem(wire, method, params.itemId, params.delta, sub);
    case 'item/reasoning/summaryPartAdded':
      if (params.summaryIndex > 0) extendItem(wire, 'item/reasoning/summaryTextDelta', params.itemId, '\n\n', sub);
      return;
    case 'item/started':
      if (!sub && (params.item.type as string) === 'userMessage') notePromptReceived(wire);
      return startItem(wire, params.item, sub);
    case 'item/completed':
      return completeItem(wire, params.item, sub);
    case 'turn/plan/updated':
      return wire.emit({ type: 'plan.replaced', sub, entries: checklistFrom(params.plan) });
    case 'turn/started':
      return sub ? noteSubagentTurn(wire, sub, params.turn) : noteTurnStarted(wire, params.turn);
    case 'turn/completed':
      for (const [id, stream] of Object.entries(wire.state.streams))
        if (stream.sub === sub) take(wire.state.streams, id);
      return sub ? noteSubagentTurn(wire, sub, params.turn) : noteTurnCompleted(wire, params.turn);
    case 'thread/tokenUsage/updated':
      return sub ? undefined : noteUsage(wire, params.tokenUsage.last, params.tokenUsage.modelContextWindow);
    case 'thread/name/updated':
      if (!sub && params.threadName) wire.emit({ type: 'titled', title: headline(params.threadName) });
      return;
    case 'serverRequest/resolved':
      return withdrawAsk(wire, params.requestId);
    case 'item/mcpToolCall/progress':
      return wire.emit({ ...callChanged(params.itemId, {}, sub), append: `${params.message}\n` });
    case 'item/fileChange/patchUpdated':
      // It also streams a patch that has not begun yet.
      if (!(params.itemId in wire.state.changes)) return;
      wire.state.changes[params.itemId] = params.changes;
      return wire.emit(callChanged(params.itemId, describeChanges(params.changes, wire.setup.cwd), sub));
    case 'skills/changed':
      return listSkills(wire);
    case 'error':
      if (!params.willRetry) return;
      retractStreams(wire, sub);
      if (!sub) wire.emit({ type: 'retrying', text: headline(params.error.message, 200) });
      return wire.emit(noticeEvent('warning', params.error.message, asText(params.error.additionalDetails)));
    default:
      return receiveRemark(wire, notification);
  }
}

export const codexDriver: Driver<CodexState, Message> = {
  launch: ({ profile }) => ({ args: launchArguments(profile) }),

  initialState: ({ memory }) => ({
    serial: 0,
    sent: emptyRecord(),
    ready: false,
    lastTurn: asText(memory?.lastTurn),
    threadConfig: {},
    released: false,
    remembered: memory?.conversationId !== undefined,
    models: [],
    skills: [],
    profiles: [],
    config: {},
    settings: { mode: 'read-only', model: '' },
    streams: emptyRecord(),
    changes: emptyRecord(),
    subagents: emptyRecord(),
    settingsWarnings: [],
    runningCommands: emptyRecord(),
    asks: emptyRecord(),
  }),

  open,

  receive(wire, message) {
    if (message.method === undefined) receiveResponse(wire, message);
    else if (message.id !== undefined) openAsk(wire, message);
    else if (message.params) receiveNotification(wire, message);
  },

  receiveLog,
  command: runCommand,
};
