import { resolve } from 'node:path';
import type { acp, ToolCallFields } from '@acphub/protocol';
import type { FileEdit } from '../driver.ts';
import { asText, resultContent } from '../event-builders.ts';
import { displayPath } from '../paths.ts';
import type { ToolInput } from './wire.ts';

function summarize(name: string, input: ToolInput, cwd: string): ToolCallFields {
  const field = (key: string) => asText(input[key]) ?? '';
  const path = resolve(cwd, field('file_path') || field('notebook_path') || field('path'));
  const file = displayPath(path, cwd);
  const edit = (verb: string, oldText: string | null, newText: string): ToolCallFields => ({
    kind: 'edit',
    title: `${verb} ${file}`,
    locations: [{ path }],
    content: [{ type: 'diff', path, oldText, newText }],
  });
  const within = input.path ? ` in ${file}` : '';

  switch (name) {
    case 'Bash':
      return { kind: 'execute', title: field('command') || 'Run a command' };
    case 'Read': {
      const line = Number.isInteger(input.offset) && Number(input.offset) > 0 ? Number(input.offset) : undefined;
      return { kind: 'read', title: `Read ${file}`, locations: [{ path, line }] };
    }
    case 'Write':
      return edit('Write', null, field('content'));
    case 'Edit':
      return edit('Edit', field('old_string'), field('new_string'));
    case 'NotebookEdit':
      return edit('Edit', null, field('new_source'));
    case 'Glob':
      return { kind: 'search', title: `Find ${field('pattern')}${within}` };
    case 'Grep':
      return { kind: 'search', title: `Search for ${field('pattern')}${within}` };
    case 'WebFetch':
      return { kind: 'fetch', title: `Fetch ${field('url')}` };
    case 'WebSearch':
      return { kind: 'fetch', title: `Search the web for ${field('query')}` };
    case 'Agent':
    case 'Task':
      return { kind: 'think', title: field('description') || 'Subagent' };
    case 'Skill':
      return { kind: 'other', title: `Use the skill ${field('skill')}` };
    case 'ToolSearch':
      return { kind: 'other', title: `Load tools: ${field('query').replace('select:', '')}` };
    case 'AskUserQuestion':
      return { kind: 'other', title: 'Ask a question' };
    case 'EnterPlanMode':
      return { kind: 'switch_mode', title: 'Enter plan mode' };
    case 'ExitPlanMode':
      return { kind: 'switch_mode', title: 'Approve the plan?' };
    default:
      return { kind: 'other', title: name.replace(/^mcp__(.+?)__/, '$1: ') };
  }
}

export function editsOf(name: string, input: ToolInput, cwd: string): FileEdit[] | undefined {
  const field = (key: string) => asText(input[key]) ?? '';
  const path = resolve(cwd, field('file_path') || field('notebook_path'));
  if (name === 'Write') return [{ type: 'write', path, text: field('content') }];
  if (name === 'Edit')
    return [
      { type: 'replace', path, from: field('old_string'), to: field('new_string'), all: input.replace_all === true },
    ];
  if (name !== 'NotebookEdit') return undefined;
  const why = `it is a notebook. This is to ${field('edit_mode') || 'replace'} a cell, at ${field('cell_id') || 'the start'}`;
  return [{ type: 'other', path, why }];
}

export const describeTool = (name: string, input: ToolInput, cwd: string): ToolCallFields => ({
  ...summarize(name, input, cwd),
  name,
  rawInput: input,
});

/** The content of a call that succeeded. Undefined keeps what the call already shows. */
export function describeResult(
  name: string,
  content: unknown,
  structured: Record<string, unknown> = {},
): acp.ToolCallContent[] | undefined {
  const [path, oldText, newText] = [structured.filePath, structured.originalFile, structured.content].map(asText);
  // Only the result says what a Write replaced.
  if (name === 'Write' && path && oldText && newText !== undefined) return [{ type: 'diff', path, oldText, newText }];
  const silent = ['Write', 'Edit', 'NotebookEdit', 'EnterPlanMode', 'ExitPlanMode', 'ToolSearch'].includes(name);
  return silent ? undefined : resultContent(content);
}
