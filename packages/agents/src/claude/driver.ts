import { type acp, noticeEvent } from '@acphub/protocol';
import type { Driver, Setup } from '../driver.ts';
import { agentFailure, refusal } from '../failures.ts';
import { emptyRecord, take } from '../requests.ts';
import { asText, byName } from '../vocabulary.ts';
import { answerAsk, openAsk, withdrawAsk } from './asks.ts';
import { receiveAssistant, receiveStream, receiveUser } from './messages.ts';
import { applySettings, configure, offerCommands, optionsOf, readSettings } from './settings.ts';
import { receiveSystem } from './system.ts';
import { clearTasks } from './tasks.ts';
import { finishPrompt, receiveResult, sendPrompt } from './turns.ts';
import { type ClaudeState, type ClaudeWire, type ControlResponseFrame, control, type Frame } from './wire.ts';

const STREAM_JSON = [
  ...['-p', '--verbose', '--input-format', 'stream-json', '--output-format', 'stream-json'],
  ...['--permission-prompt-tool', 'stdio', '--include-partial-messages'],
];

function launch({ memory, additionalDirectories, privatePaths }: Setup) {
  const resume = asText(memory?.conversationId);
  // In a rule, two slashes begin an absolute path.
  const denied = privatePaths.flatMap((path) => [`Read(/${path})`, `Edit(/${path})`]);
  return {
    args: [
      ...STREAM_JSON,
      ...(resume ? ['--resume', resume] : []),
      ...(resume && memory?.fork ? ['--fork-session'] : []),
      // A fork is written only with its first turn, by when its parent may have gone on.
      ...(memory?.fork && memory.lastMessage ? ['--resume-session-at', String(memory.lastMessage)] : []),
      ...additionalDirectories.flatMap((folder) => ['--add-dir', folder]),
      ...denied.flatMap((rule) => ['--disallowedTools', rule]),
    ],
    // CLAUDECODE is set when the hub was started from inside Claude Code, which this agent is not.
    env: { CLAUDE_CODE_ENABLE_TODO_TOOLS: '1', CLAUDECODE: undefined },
  };
}

function mcpConfig(server: acp.McpServer) {
  if ('command' in server)
    return { type: 'stdio', command: server.command, args: server.args, env: byName(server.env) };
  return 'url' in server ? { type: server.type, url: server.url, headers: byName(server.headers) } : undefined;
}

function receiveControlResponse(
  wire: ClaudeWire,
  { response: { request_id, error, response = {} } }: ControlResponseFrame,
) {
  const { state, setup } = wire;
  const note = take(state.sent, request_id);
  switch (note?.for) {
    case 'initialize':
      if (error) return wire.emit({ type: 'agent.failed', error: agentFailure(setup.profile, 'other', error) });
      state.models = response.models ?? [];
      state.settings.mode = response.current_permission_mode ?? 'default';
      if (setup.memory?.fork) clearTasks(wire);
      offerCommands(wire, response.commands ?? []);
      if (setup.mcpServers.length === 0) return readSettings(wire);
      // Over stdin rather than as an argument, where any user of the machine could read their secrets.
      return control(
        wire,
        {
          subtype: 'mcp_set_servers',
          servers: Object.fromEntries(setup.mcpServers.map((server) => [server.name, mcpConfig(server)])),
        },
        { for: 'mcp' },
      );
    case 'mcp':
      if (error) wire.emit(noticeEvent('warning', 'The MCP servers were not started', error));
      for (const [name, reason] of Object.entries(response.errors ?? {})) {
        wire.emit(noticeEvent('warning', `The MCP server "${name}" did not start`, reason));
      }
      return readSettings(wire);
    case 'configure':
      if (error)
        return wire.emit({ type: 'agent.configured', ticket: note.ticket, error: refusal(setup.profile, error) });
      Object.assign(state.settings, { [note.optionId]: note.value });
      return readSettings(wire, note.ticket);
    case 'settings': {
      applySettings(state, response.applied);
      const options = optionsOf(wire);
      wire.emit(
        state.ready
          ? { type: 'agent.options', options }
          : { type: 'agent.ready', options, steers: true, resumable: true },
      );
      state.ready = true;
      if (note.ticket) wire.emit({ type: 'agent.configured', ticket: note.ticket });
    }
  }
}

export const claudeDriver: Driver<ClaudeState, Frame> = {
  launch,

  initialState: ({ memory }) => ({
    serial: 0,
    sent: emptyRecord(),
    ready: false,
    sessionId: asText(memory?.conversationId),
    lastMessage: asText(memory?.lastMessage),
    models: [],
    settings: { mode: 'default', model: 'default' },
    prompts: [],
    running: false,
    calls: emptyRecord(),
    subagents: emptyRecord(),
    asks: emptyRecord(),
    contextTokens: 0,
    cost: { total: Number(memory?.totalCost ?? 0), earlier: Number(memory?.earlierCost ?? 0) },
  }),

  open: (wire) => control(wire, { subtype: 'initialize', forwardSubagentText: true }, { for: 'initialize' }),

  receive(wire, frame) {
    switch (frame.type) {
      case 'stream_event':
        return receiveStream(wire, frame);
      case 'assistant':
        return receiveAssistant(wire, frame);
      case 'user':
        return receiveUser(wire, frame);
      case 'system':
        return receiveSystem(wire, frame);
      case 'result':
        return receiveResult(wire, frame);
      case 'command_lifecycle':
        return finishPrompt(wire, frame.command_uuid, frame.state);
      case 'control_request':
        return openAsk(wire, frame);
      case 'control_cancel_request':
        return withdrawAsk(wire, frame.request_id);
      case 'control_response':
        return receiveControlResponse(wire, frame);
      case 'conversation_reset':
        wire.state.contextTokens = 0;
        wire.state.lastMessage = undefined;
        return clearTasks(wire);
      case 'rate_limit_event': {
        const { status, resetsAt } = frame.rate_limit_info ?? {};
        const resets = resetsAt ? `It resets at ${new Date(resetsAt * 1000).toISOString()}.` : undefined;
        if (status === 'allowed_warning') wire.emit(noticeEvent('warning', 'The usage limit is near', resets));
      }
    }
  },

  command(wire, command) {
    switch (command.type) {
      case 'prompt':
        return sendPrompt(wire, command.content);
      case 'cancel':
        return control(wire, { subtype: 'interrupt', cancel_queued: true });
      case 'answer':
        return answerAsk(wire, command.askId, command.answer);
      case 'configure':
        return configure(wire, command);
    }
  },
};
