import { createReadStream } from 'node:fs';
import { readdir, readFile, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import { type acp, headline, isRecord, LineSplitter, textBlock, textOf } from '@acphub/protocol';
import type { FoundConversation, History } from '../history.ts';
import { offlineWire } from '../offline-wire.ts';
import type { Profile } from '../profiles.ts';
import { asText, entryStatus, resultContent } from '../vocabulary.ts';
import { claudeDriver } from './driver.ts';
import { receiveAssistant, receiveUser } from './messages.ts';
import type { AssistantFrame, UserFrame } from './wire.ts';

/** A line of a transcript. Conversation lines have the shape of stream-json frames. */
type Row = (AssistantFrame | UserFrame | { type: 'other' }) & {
  cwd?: string;
  timestamp?: string;
  toolUseResult?: unknown;
  isSidechain?: boolean;
  isMeta?: boolean;
  isCompactSummary?: boolean;
};

/** What Claude writes in the user's name. */
const NOT_TYPED = /^(<(command-|local-command-|task-notification|system-reminder|bash-)|\[Request interrupted)/;

function configFolder({ env }: Profile): string {
  return env.CLAUDE_CONFIG_DIR ?? process.env.CLAUDE_CONFIG_DIR ?? join(env.HOME ?? homedir(), '.claude');
}

const filesIn = async (folder: string, extension = '') =>
  (await readdir(folder).catch(() => [])).filter((name) => name.endsWith(extension)).map((name) => join(folder, name));

async function transcriptFiles(profile: Profile): Promise<string[]> {
  const projects = await filesIn(join(configFolder(profile), 'projects'));
  return (await Promise.all(projects.map((project) => filesIn(project, '.jsonl')))).flat();
}

/** A file that is being written may end in half a line. */
function parsed(json: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(json);
    return isRecord(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

async function* rowsOf(file: string): AsyncGenerator<Row> {
  const splitter = new LineSplitter();
  for await (const text of createReadStream(file, 'utf8')) {
    for (const line of splitter.push(text)) {
      const row = parsed(line);
      if (row && isRecord(row.message) && row.message.content && !row.isSidechain) yield row as Row;
    }
  }
}

function promptIn(row: Row): acp.ContentBlock[] {
  if (row.type !== 'user' || row.isMeta || row.isCompactSummary) return [];
  const { content } = row.message;
  const blocks =
    typeof content === 'string' ? [textBlock(content)] : content.filter(({ type }) => type !== 'tool_result');
  return resultContent(blocks)
    .flatMap((item) => (item.type === 'content' ? item.content : []))
    .filter((block) => block.type !== 'text' || !NOT_TYPED.test(block.text));
}

async function describe(file: string, updatedAt: number): Promise<FoundConversation | undefined> {
  for await (const row of rowsOf(file)) {
    const title = headline(textOf(promptIn(row)), 60);
    if (title && row.cwd) return { nativeId: basename(file, '.jsonl'), title, cwd: row.cwd, updatedAt };
  }
  return undefined;
}

async function storedTasks(profile: Profile, nativeId: string) {
  const files = await filesIn(join(configFolder(profile), 'tasks', nativeId), '.json');
  const tasks = await Promise.all(files.map(async (file) => parsed(await readFile(file, 'utf8'))));
  return tasks.flatMap((task) => (asText(task?.id) ? { id: String(task?.id), status: entryStatus(task?.status) } : []));
}

export const claudeHistory: History = {
  async list(profile, _, limit) {
    const files = await Promise.all(
      (await transcriptFiles(profile)).map(async (file) => ({ file, time: Math.round((await stat(file)).mtimeMs) })),
    );
    const found: FoundConversation[] = [];
    for (const { file, time } of files.sort((a, b) => b.time - a.time)) {
      const conversation = await describe(file, time);
      if (conversation && found.push(conversation) >= limit) break;
    }
    return found;
  },

  async *read(profile, _, { nativeId, cwd }) {
    const { wire, takeOutput } = offlineWire(claudeDriver, profile, cwd);
    const file = (await transcriptFiles(profile)).find((each) => basename(each, '.jsonl') === nativeId);
    for await (const row of file ? rowsOf(file) : []) {
      const content = promptIn(row);
      if (content.length > 0) yield { type: 'prompt', content, at: Date.parse(row.timestamp ?? '') || Date.now() };
      if (row.type === 'assistant') receiveAssistant(wire, row);
      else if (row.type === 'user') receiveUser(wire, { ...row, tool_use_result: row.toolUseResult });
      yield* takeOutput();
    }
    // The files know what subagents did to these tasks. Having no subjects here, their own tasks are not adopted.
    yield { type: 'plan.task_called', callId: nativeId, request: { creates: false } };
    yield {
      type: 'plan.task_returned',
      callId: nativeId,
      result: { kind: 'listed', tasks: await storedTasks(profile, nativeId) },
    };
  },
};
