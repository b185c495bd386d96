import { headline, noticeEvent } from '@acphub/protocol';
import type { Driver } from '../driver.ts';
import { emptyRecord, take } from '../requests.ts';
import { asText, checklistFrom } from '../vocabulary.ts';
import { answerAsk, openAsk, withdrawAsk } from './asks.ts';
import { completeItem, extendItem, retractStreams, startItem } from './items.ts';
import { configure, settleConfigure } from './settings.ts';
import { continueStartup, open } from './startup.ts';
import { noteSubagentTurn } from './subagents.ts';
import {
  cancel,
  decidePlan,
  noteTurnCompleted,
  noteTurnStarted,
  noteUsage,
  sendPrompt,
  settleSteer,
  settleTurnStart,
  startApprovedPlan,
} from './turns.ts';
import { type CodexState, type CodexWire, type Message, type Notification, type Response, subOf } from './wire.ts';

function receiveResponse(wire: CodexWire, response: Response) {
  const note = take(wire.state.sent, response.id);
  if (!note) return;
  switch (note.for) {
    case 'turn':
      return settleTurnStart(wire, response);
    case 'steer':
      return settleSteer(wire, note.content, response);
    case 'configure':
      settleConfigure(wire, note, response);
      if (note.andStart) startApprovedPlan(wire, response);
      return;
    default:
      return continueStartup(wire, note.for, response);
  }
}

function receiveNotification(wire: CodexWire, { method, params }: Notification) {
  const sub = subOf(wire, params.threadId);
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
    case 'mcpServer/startupStatus/updated':
      if (params.status !== 'failed') return;
      return wire.emit(noticeEvent('warning', `The MCP server "${params.name}" did not start`, asText(params.error)));
    case 'error':
      if (!params.willRetry) return;
      retractStreams(wire, sub);
      return wire.emit(noticeEvent('warning', params.error.message, asText(params.error.additionalDetails)));
    case 'warning':
      return wire.emit(noticeEvent('warning', params.message));
  }
}

export const codexDriver: Driver<CodexState, Message> = {
  launch: ({ profile }) => ({ args: profile.args.includes('app-server') ? [] : ['app-server'] }),

  initialState: ({ memory }) => ({
    serial: 0,
    sent: emptyRecord(),
    remembered: memory?.conversationId !== undefined,
    models: [],
    skills: [],
    settings: { mode: 'read-only', model: '' },
    modeBeforePlan: asText(memory?.modeBeforePlan),
    streams: emptyRecord(),
    changes: emptyRecord(),
    subagents: emptyRecord(),
    asks: emptyRecord(),
  }),

  open,

  receive(wire, message) {
    if (message.method === undefined) receiveResponse(wire, message);
    else if (message.id !== undefined) openAsk(wire, message);
    else if (message.params) receiveNotification(wire, message);
  },

  command(wire, command) {
    switch (command.type) {
      case 'prompt':
        return sendPrompt(wire, command.content);
      case 'cancel':
        return cancel(wire);
      case 'answer':
        return decidePlan(wire, command.askId, command.answer) || answerAsk(wire, command.askId, command.answer);
      case 'configure':
        return configure(wire, { [command.optionId]: command.value }, { ticket: command.ticket });
    }
  },
};
