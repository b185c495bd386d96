import { type acp, remark } from '@acphub/protocol';
import { commandsOffered } from '../event-builders.ts';
import { leaveOut, type PromptPart, promptParts } from '../prompt-parts.ts';
import { collaborationMode } from './settings.ts';
import type { CodexWire, Note } from './wire.ts';

interface TurnRequest {
  method: string;
  params: object;
  note?: Note;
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
    name: 'rename',
    description: 'Name the conversation',
    input: { hint: 'name' },
    request: (name) => ({ method: 'thread/name/set', params: { name }, note: { for: 'rename', name } }),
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

function inputItem(wire: CodexWire, part: PromptPart) {
  if ('text' in part) return { type: 'text', text: part.text };
  const [type] = part.mimeType.split('/');
  if (type === 'image' || type === 'audio') return { type, url: `data:${part.mimeType};base64,${part.data}` };
  return { type: 'text', text: leaveOut(wire, part.mimeType) };
}

export function inputOf(wire: CodexWire, content: acp.ContentBlock[]): object[] {
  const command = slashCommandIn(content);
  const invoked = wire.state.skills.filter(({ name }) => name === command.name);
  return [
    ...promptParts(content).map((part) => inputItem(wire, part)),
    ...invoked.map(({ name, path }) => ({ type: 'skill', name, path })),
  ];
}

/** The request that starts a turn for this prompt. */
export function turnRequest(wire: CodexWire, content: acp.ContentBlock[]): TurnRequest {
  const { name, argument } = slashCommandIn(content);
  const command = COMMANDS.find((each) => each.name === name);
  if (command && content.length > 1) wire.emit(remark('warning', 'An attachment was left out', `/${name} takes none.`));
  if (command) return command.request(argument);
  const { settings, config, account } = wire.state;
  // The API refuses summaries to a key whose organisation is not verified, and the turn would fail.
  const summary = config.model_reasoning_summary || account === 'apiKey' ? undefined : 'auto';
  return {
    method: 'turn/start',
    params: { input: inputOf(wire, content), collaborationMode: collaborationMode(settings), summary },
  };
}
