import type { Ask, acp } from '@acphub/protocol';
import { conforms, repaired, updateDefinition } from '@acphub/protocol/acp-schema';
import type { AgentEvent } from './driver.ts';

const isText = (value: unknown) => typeof value === 'string';
const isOptionalText = (value: unknown) => value === undefined || isText(value);

/** The ACP driver checks an update before it reads it, and most are then emitted as they are. */
let lastValid: acp.SessionUpdate | undefined;

/** The update without the optional fields that break ACP's schema. Undefined if it is of no known kind, or past repair. */
export function validUpdate(update: { sessionUpdate: string }): acp.SessionUpdate | undefined {
  if (update === lastValid) return lastValid;
  const definition = updateDefinition(update.sessionUpdate);
  lastValid = definition && (repaired(definition, update) as acp.SessionUpdate | undefined);
  return lastValid;
}

/** Compiling the checks takes some 50 ms. An agent takes longer to start, and its first token should not wait for that. */
export function compileChecks(): void {
  for (const sessionUpdate of ['agent_message_chunk', 'tool_call', 'tool_call_update']) validUpdate({ sessionUpdate });
}

function validAsk(ask: Ask): Ask | undefined {
  if (!isText(ask.id) || !isOptionalText(ask.sub)) return undefined;
  if (ask.kind === 'question') {
    return isText(ask.message) && isOptionalText(ask.toolCallId) && conforms('ElicitationSchema', ask.schema)
      ? ask
      : undefined;
  }
  const toolCall = repaired('ToolCallUpdate', ask.toolCall);
  return toolCall && { ...ask, toolCall };
}

/** Whether the fields that become a part of ACP updates have the types that those need. */
function isSound(event: AgentEvent): boolean {
  switch (event.type) {
    case 'subagent': {
      const { id, parent, toolCallId, title, status } = event.subagent;
      return [id, toolCallId, title, status].every(isText) && isOptionalText(parent) && parent !== id;
    }
    case 'plan.drafted':
      return isText(event.planId) && isText(event.text);
    case 'plan.proposed':
      return isText(event.planId) && isText(event.content);
    case 'titled':
    case 'renamed':
      return isText(event.title);
    case 'remark':
      return isText(event.title) && event.title !== '' && isOptionalText(event.description);
    case 'limits_changed':
      return event.limits.every(
        ({ name, usedPercent = 0, resetsAt = 0 }) =>
          isText(name) && Number.isFinite(usedPercent) && Number.isFinite(resetsAt),
      );
    default:
      return true;
  }
}

/**
 * Drivers trust the shapes that their agents send, so one that has changed could put nonsense in the journal for good.
 * This is the one check between them and it.
 */
export function wellFormed(event: AgentEvent): AgentEvent | undefined {
  if ('sub' in event && !isOptionalText(event.sub)) return undefined;
  switch (event.type) {
    case 'update': {
      const update = isOptionalText(event.append) ? validUpdate(event.update) : undefined;
      if (!update) return { type: 'unknown_update', update: event.update, sub: event.sub };
      return update === event.update ? event : { ...event, update };
    }
    case 'ask_opened': {
      const ask = validAsk(event.ask);
      return ask && { ...event, ask };
    }
    case 'agent.ready':
    case 'agent.options':
      return { ...event, options: event.options.filter((option) => conforms('SessionConfigOption', option)) };
    default:
      return isSound(event) ? event : undefined;
  }
}
