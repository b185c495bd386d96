import type { acp } from '@acphub/protocol';
import { commandsOffered, type PromptPart, promptParts, unreadable } from '../vocabulary.ts';
import { collaborationMode } from './settings.ts';
import type { CodexState, CodexWire } from './wire.ts';

interface TurnRequest {
  method: string;
  params: object;
}

const review = (target: object): TurnRequest => ({ method: 'review/start', params: { target } });

/** Codex's slash commands live in its terminal interface; over app-server each is a method. */
const COMMANDS: (acp.AvailableCommand & { request(argument: string): TurnRequest })[] = [
  {
    name: 'compact',
    description: 'Summarise the conversation to free up context',
    request: () => ({ method: 'thread/compact/start', params: {} }),
  },
  {
    name: 'review',
    description: 'Review the uncommitted changes, or what you describe',
    input: { hint: 'optional instructions' },
    request: (instructions) => review(instructions ? { type: 'custom', instructions } : { type: 'uncommittedChanges' }),
  },
  {
    name: 'review-branch',
    description: 'Review the changes against a branch',
    input: { hint: 'branch' },
    request: (branch) => review({ type: 'baseBranch', branch }),
  },
  {
    name: 'review-commit',
    description: 'Review one commit',
    input: { hint: 'commit' },
    request: (sha) => review({ type: 'commit', sha }),
  },
];

export function offerCommands({ state, emit }: CodexWire) {
  const all: acp.AvailableCommand[] = [...COMMANDS, ...state.skills];
  emit(commandsOffered(all.map(({ name, description, input }) => ({ name, description, input }))));
}

function slashCommandIn([first]: acp.ContentBlock[]) {
  const [, name, argument = ''] = (first?.type === 'text' && /^\/(\S+)\s*(.*)$/s.exec(first.text)) || [];
  return { name, argument: argument.trim() };
}

function inputItem(part: PromptPart) {
  if ('text' in part) return { type: 'text', text: part.text };
  const [type] = part.mimeType.split('/');
  if (type === 'image' || type === 'audio') return { type, url: `data:${part.mimeType};base64,${part.data}` };
  return { type: 'text', text: unreadable(part.mimeType) };
}

export function inputOf({ skills }: CodexState, content: acp.ContentBlock[]): object[] {
  const command = slashCommandIn(content);
  const invoked = skills.filter(({ name }) => name === command.name);
  return [...promptParts(content).map(inputItem), ...invoked.map(({ name, path }) => ({ type: 'skill', name, path }))];
}

/** The request that starts a turn for this prompt. */
export function turnRequest(state: CodexState, content: acp.ContentBlock[]): TurnRequest {
  const { name, argument } = slashCommandIn(content);
  const command = COMMANDS.find((each) => each.name === name);
  if (command) return command.request(argument);
  return {
    method: 'turn/start',
    params: { input: inputOf(state, content), collaborationMode: collaborationMode(state.settings) },
  };
}
