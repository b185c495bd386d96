import { resolve } from 'node:path';
import { type acp, type ToolCallFields, verbatimOutput } from '@acphub/protocol';
import type { FileEdit } from '../driver.ts';
import { resultContent } from '../event-builders.ts';
import { displayPath } from '../paths.ts';
import type { CommandDetails, FileChange, Item } from './wire.ts';

/** The script without the shell around it, when the quoting is simple enough to leave no doubt. */
export const unwrapShell = (command: string): string => {
  const [, quoted, bare] = /^(?:\/usr)?\/bin\/(?:ba|z)?sh -l?c (?:'([^']*)'|([\w./-]+))$/.exec(command) ?? [];
  return quoted ?? bare ?? command;
};

function describeCommand({ command, cwd: folder, commandActions }: CommandDetails, cwd: string): ToolCallFields {
  const rawInput = { command, cwd: folder };
  const action = commandActions?.length === 1 ? commandActions[0] : undefined;
  const path = resolve(folder ?? cwd, action?.path ?? '');
  const where = displayPath(path, cwd);
  switch (action?.type) {
    case 'read':
      return { kind: 'read', title: `Read ${where}`, locations: [{ path }], rawInput };
    case 'listFiles':
      return { kind: 'search', title: `List ${where}`, rawInput };
    case 'search':
      return { kind: 'search', title: `Search ${action.query ? `for ${action.query} in ` : ''}${where}`, rawInput };
    default:
      return { kind: 'execute', title: unwrapShell(command ?? 'Run a command'), rawInput };
  }
}

/** Codex gives unified hunks for an update, and the file's whole content for the other kinds. */
function diffsOf({ path, kind, diff }: FileChange): acp.ToolCallContent[] {
  if (kind.type === 'add') return [{ type: 'diff', path, oldText: null, newText: diff }];
  if (kind.type === 'delete') return [{ type: 'diff', path, oldText: diff, newText: '' }];
  return diff
    .split(/^@@.*\n/m)
    .slice(1)
    .map((hunk) => {
      const side = (marks: string) =>
        hunk
          .split('\n')
          .flatMap((line) => (line && marks.includes(line.charAt(0)) ? `${line.slice(1)}\n` : []))
          .join('');
      return { type: 'diff', path: kind.move_path ?? path, oldText: side(' -'), newText: side(' +') };
    });
}

export function editOf({ path, kind, diff }: FileChange): FileEdit {
  if (kind.type === 'add') return { type: 'write', path, text: diff };
  if (kind.type === 'delete') return { type: 'delete', path };
  return { type: 'patch', path, hunks: diff.replace(/\n\nMoved to: .*$/, ''), moveTo: kind.move_path ?? undefined };
}

const VERBS = { add: 'Create', delete: 'Delete', update: 'Edit' };

export function describeChanges(changes: FileChange[], cwd: string): ToolCallFields {
  const describe = ({ path, kind }: FileChange) =>
    kind.move_path
      ? `Move ${displayPath(path, cwd)} to ${displayPath(kind.move_path, cwd)}`
      : `${VERBS[kind.type]} ${displayPath(path, cwd)}`;
  return {
    kind: changes.length > 0 && changes.every(({ kind }) => kind.type === 'delete') ? 'delete' : 'edit',
    title: changes.map(describe).join(', ') || 'Edit files',
    locations: changes.map(({ path }) => ({ path })),
    content: changes.flatMap(diffsOf),
  };
}

/** The tool call that an item stands for, if it stands for one. */
export function describeItem(item: Item, cwd: string): ToolCallFields | undefined {
  switch (item.type) {
    case 'commandExecution':
      return describeCommand(item, cwd);
    case 'fileChange':
      return describeChanges(item.changes, cwd);
    case 'mcpToolCall':
      return { kind: 'other', title: `${item.server}: ${item.tool}`, rawInput: item.arguments };
    case 'dynamicToolCall':
      return { kind: 'other', title: item.tool, rawInput: item.arguments };
    case 'collabAgentToolCall':
      return { kind: 'think', title: item.tool === 'wait' ? 'Wait for subagents' : `Subagents: ${item.tool}` };
    case 'webSearch':
      return { kind: 'fetch', title: item.query ? `Search the web for ${item.query}` : 'Search the web' };
    case 'imageView':
      return { kind: 'read', title: `View ${displayPath(item.path, cwd)}`, locations: [{ path: item.path }] };
    case 'sleep':
      return { kind: 'other', title: 'Wait' };
    case 'imageGeneration':
      return { kind: 'other', title: 'Generate an image' };
    default:
      return undefined;
  }
}

export function describeOutcome(item: Item): Partial<ToolCallFields> {
  const status = ['failed', 'declined', 'interrupted'].includes(item.status ?? '') ? 'failed' : 'completed';
  switch (item.type) {
    case 'commandExecution': {
      // The deltas miss early output, and a fast command sends none.
      const content = item.aggregatedOutput ? [verbatimOutput(item.aggregatedOutput)] : undefined;
      return { status, content, rawOutput: item.exitCode == null ? undefined : { exitCode: item.exitCode } };
    }
    case 'mcpToolCall':
      return { status, content: resultContent(item.error?.message ?? item.result?.content) };
    case 'imageGeneration':
      return { status, locations: item.savedPath ? [{ path: item.savedPath }] : undefined };
    default:
      return { status };
  }
}
