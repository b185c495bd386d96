import { isRecord } from '@acphub/protocol';

/** What a client understands. Clients with the same `key` share one encoding of each batch. */
export interface Audience {
  key: string;
  /** Takes the journal's events as they are, and folds them itself. */
  events: boolean;
  plan: boolean;
  subagents: boolean;
  notices: boolean;
  compaction: boolean;
  elicitation: boolean;
  booleans: boolean;
  /** Shows a command in a terminal, which it feeds from `_meta`. */
  terminal: boolean;
  /** Takes that output under another key, because it reads `terminal_output` as a replacement. */
  terminalDeltas: boolean;
  /** Shows no checklist and nobody else's prompt, and drops whatever comes while no prompt of its own is open. */
  ownPromptsOnly: boolean;
}

/** ACP has no capability for this, so these are known by the name in their `clientInfo`. */
const OWN_PROMPTS_ONLY = new Set<unknown>(['CodeCompanion.nvim']);

export function audienceOf(clientCapabilities: unknown, clientInfo?: unknown): Audience {
  const at = (...path: string[]) =>
    path.reduce((value, name) => (isRecord(value) ? value[name] : undefined), clientCapabilities);
  const has = (...path: string[]) => Boolean(at(...path));
  const abilities = {
    plan: has('plan'),
    subagents: has('subagents'),
    notices: has('session', 'notices'),
    compaction: has('session', 'compaction'),
    elicitation: has('elicitation', 'form'),
    booleans: has('session', 'configOptions', 'boolean'),
    terminal: has('_meta', 'terminal_output') || has('_meta', 'terminal_output_delta'),
    terminalDeltas: has('_meta', 'terminal_output_delta'),
    ownPromptsOnly: Boolean(at('_meta', 'acphub', 'ownPromptsOnly') ?? OWN_PROMPTS_ONLY.has(Object(clientInfo).name)),
  };
  return { ...abilities, events: false, key: Object.values(abilities).map(Number).join('') };
}

export const EVENT_AUDIENCE: Audience = { ...audienceOf({}), events: true, key: 'events' };

/** Whom events are projected for. */
export interface Viewpoint {
  sessionId: string;
  audience: Audience;
  /** The id of one client. It is set only where that client's updates differ from the rest of its audience's. */
  client?: string;
  /** The updates are for a loaded history, and will be folded. */
  replaying?: boolean;
}

export const childSessionId = (sessionId: string, sub: string | undefined): string =>
  sub === undefined ? sessionId : `${sessionId}:${sub}`;
