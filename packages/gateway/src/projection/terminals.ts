// Shows a command as a terminal, which the editor only displays. The `_meta` keys are those of the official adapters.
import {
  type CallEvent,
  type CallUpdate,
  extendOutput,
  isCall,
  isSettled,
  type OpenCall,
  type SessionState,
  type UpdateEvent,
  updateEvent,
} from '@acphub/protocol';
import type { Viewpoint } from './audience.ts';

const outputOf = ({ audience }: Viewpoint, terminal_id: string, data: string | undefined) =>
  data ? { [audience.terminalDeltas ? 'terminal_output_delta' : 'terminal_output']: { terminal_id, data } } : undefined;

export function exitOf({ toolCallId, rawOutput }: CallUpdate) {
  const { exitCode } = Object(rawOutput);
  return {
    terminal_exit: { terminal_id: toolCallId, exit_code: Number.isInteger(exitCode) ? exitCode : null, signal: null },
  };
}

/** Zed takes a terminal's output and exit only from an update, so they cannot travel with the call's start. */
export function splitCommand<Event extends UpdateEvent>(event: Event): (Event | CallEvent)[] {
  if (!isCall(event) || !event.update._meta?.terminal_info) return [event];
  const { terminal_output, terminal_output_delta, terminal_exit, ..._meta } = event.update._meta;
  if (!(terminal_output || terminal_output_delta || terminal_exit)) return [event];
  const { toolCallId } = event.update;
  const rest = { terminal_output, terminal_output_delta, terminal_exit };
  return [
    { ...event, update: { ...event.update, _meta } },
    updateEvent({ sessionUpdate: 'tool_call_update', toolCallId, _meta: rest }, event.sub),
  ];
}

export function projectCommand(
  viewpoint: Viewpoint,
  { update, sub }: CallEvent,
  open: OpenCall | undefined,
  added: string,
): CallEvent[] {
  const { toolCallId: terminalId } = update;
  const settled = isSettled(update.status);
  // A replay merges a call's updates, which keeps only the last value of each `_meta` key. So it gives all the output at the end.
  const whole = () => (settled ? extendOutput(open?.output, added).content.text : undefined);
  const meta = {
    ...update._meta,
    ...(!open && { terminal_info: { terminal_id: terminalId } }),
    ...outputOf(viewpoint, terminalId, viewpoint.replaying ? whole() : added),
    ...(settled && exitOf(update)),
  };
  // A request's content may have taken the terminal's place before the command ran.
  const content = !open?.output || settled ? [{ type: 'terminal' as const, terminalId }] : undefined;
  return splitCommand(updateEvent({ ...update, content, _meta: meta }, sub));
}

/** What the commands that are still running at the end of a replay have printed. */
export function runningOutput(viewpoint: Viewpoint, { calls }: SessionState): UpdateEvent[] {
  const { terminal, subagents } = viewpoint.audience;
  return calls.flatMap(({ id: toolCallId, sub, output, terminal: isCommand }) => {
    const _meta = outputOf(viewpoint, toolCallId, output?.content.text);
    const shown = terminal && isCommand && _meta && (subagents || sub === undefined);
    return shown ? updateEvent({ sessionUpdate: 'tool_call_update', toolCallId, _meta }, sub) : [];
  });
}
