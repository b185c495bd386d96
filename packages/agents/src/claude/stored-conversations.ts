import { existsSync } from 'node:fs';
import { readdir, readFile, realpath, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { headline, textOf } from '@acphub/protocol';
import { asText, entryStatus } from '../event-builders.ts';
import { envOf, type Profile } from '../profiles.ts';
import {
  busyElsewhere,
  type ConversationToRead,
  CUT_OFF,
  type FoundConversation,
  type History,
  type KnownTurns,
  lastLines,
  type StoredTurn,
} from '../stored-turns.ts';
import { configFolder } from './folders.ts';
import { liveRows, parseRow, promptIn, type Row, rowsOf, timeOf } from './transcript-file.ts';
import { type ClaudeTurn, opensTurn, turnsIn } from './transcript-turns.ts';

/** Claude repeats a conversation's titles so that they stay within this much of the file's end. */
const TAIL_BYTES = 64 * 1024;

const filesIn = async (folder: string, extension = '') =>
  (await readdir(folder).catch(() => [])).filter((name) => name.endsWith(extension)).map((name) => join(folder, name));

const projectFolders = (profile: Profile) => filesIn(join(configFolder(profile), 'projects'));

/** Where Claude keeps a conversation that it has in this folder. */
export async function usualTranscript({
  profile,
  nativeId,
  cwd,
}: Omit<ConversationToRead, 'lineage'>): Promise<string> {
  const slug = (await realpath(cwd).catch(() => cwd)).replace(/[^a-zA-Z0-9]/g, '-');
  return join(configFolder(profile), 'projects', slug, `${nativeId}.jsonl`);
}

export async function transcriptOf(reading: Omit<ConversationToRead, 'lineage'>): Promise<string | undefined> {
  const usual = await usualTranscript(reading);
  if (existsSync(usual)) return usual;
  return (await projectFolders(reading.profile)).map((folder) => join(folder, basename(usual))).find(existsSync);
}

const parseRows = (lines: string[]) => lines.flatMap((line) => parseRow(line) ?? []);

/** The prompt that the model first answered, rather than a /model or a /clear before it. */
async function opening(file: string): Promise<{ prompt: string; cwd: string } | undefined> {
  let found: { prompt: string; cwd: string } | undefined;
  for await (const row of rowsOf(file)) {
    const content = promptIn(row);
    if (content.length > 0 && row.cwd) found = { prompt: textOf(content) || '(image)', cwd: row.cwd };
    if (found && (row.type === 'assistant' || !found.prompt.startsWith('/'))) break;
  }
  return found;
}

async function describe(file: string, modifiedAt: number): Promise<FoundConversation | undefined> {
  const opened = await opening(file);
  if (!opened) return undefined;
  const tail = parseRows((await lastLines(file, TAIL_BYTES)).lines).reverse();
  const latest = (field: keyof Row) => tail.map((row) => asText(row[field])).find(Boolean);
  return {
    nativeId: basename(file, '.jsonl'),
    title: headline(latest('customTitle') ?? latest('aiTitle') ?? latest('summary') ?? opened.prompt, 60),
    cwd: latest('relocatedCwd') ?? opened.cwd,
    updatedAt: modifiedAt,
  };
}

/**
 * The tasks' statuses from Claude's task files, which unlike the transcript show what subagents did. Subjects are left
 * out, so that a subagent's own tasks do not join the checklist.
 */
async function storedTasks({ profile, nativeId }: ConversationToRead): Promise<StoredTurn['items']> {
  const files = await filesIn(
    join(configFolder(profile), 'tasks', envOf(profile).CLAUDE_CODE_TASK_LIST_ID || nativeId),
    '.json',
  );
  const stored = await Promise.all(
    files.map((file) =>
      readFile(file, 'utf8')
        .then(JSON.parse)
        .catch(() => undefined),
    ),
  );
  const tasks = stored.flatMap((task) => (asText(task?.id) ? { id: task.id, status: entryStatus(task.status) } : []));
  return [
    { type: 'plan.task_called', callId: nativeId, request: { creates: false } },
    { type: 'plan.task_returned', callId: nativeId, result: { kind: 'listed', tasks } },
  ];
}

/** Each running Claude keeps a file that names its conversation, and says whether it is idle. */
async function isAtWork({ profile, nativeId }: ConversationToRead): Promise<boolean> {
  for (const file of await filesIn(join(configFolder(profile), 'sessions'), '.json')) {
    try {
      const { pid, sessionId, status } = JSON.parse(await readFile(file, 'utf8'));
      if (sessionId === nativeId && status !== 'idle') return process.kill(pid, 0);
    } catch {
      // That Claude has ended, or was killed and left its file.
    }
  }
  return false;
}

const isNew = (uuid: string | undefined, at: number | undefined, { memory, since }: KnownTurns) =>
  at !== undefined &&
  at > since &&
  !String(memory.ownPrompts)
    .split(' ')
    .includes(uuid ?? '-');

/** Reads back only as far as the last row that the session has. */
async function mayHaveGrown(file: string, known: KnownTurns): Promise<boolean> {
  for (let bytes = TAIL_BYTES; ; bytes *= 8) {
    const { lines, whole } = await lastLines(file, bytes);
    for (const line of lines.reverse()) {
      const row = line.includes('"uuid":') ? parseRow(line) : undefined;
      if (!row || (row.type !== 'user' && row.type !== 'assistant' && !row.promptSubmitEnding)) continue;
      if ((timeOf(row) ?? 0) <= known.since) return false;
      // Claude also writes a /model row when the hub changes the model, and that is no turn of a terminal's.
      if (opensTurn(row) && isNew(row.uuid, timeOf(row), known) && !textOf(promptIn(row)).startsWith('/model'))
        return true;
    }
    if (whole) return false;
  }
}

export const claudeHistory: History = {
  async list(profile, _, wanted, limit) {
    const files = (
      await Promise.all((await projectFolders(profile)).map((folder) => filesIn(folder, '.jsonl')))
    ).flat();
    const dated = await Promise.all(
      files
        .filter((file) => wanted(basename(file, '.jsonl')))
        .map(async (file) => ({ file, time: Math.round((await stat(file).catch(() => undefined))?.mtimeMs ?? 0) })),
    );
    const found: FoundConversation[] = [];
    for (const { file, time } of dated.sort((a, b) => b.time - a.time)) {
      // Claude removes old transcripts at any time.
      const conversation = await describe(file, time).catch(() => undefined);
      if (conversation && found.push(conversation) >= limit) break;
    }
    return found;
  },

  async *read(reading, known) {
    const file = await transcriptOf(reading);
    if (!file || (known && !(await mayHaveGrown(file, known)))) return;
    let last: ClaudeTurn | undefined;
    for await (const turn of turnsIn(liveRows(file), reading.profile, reading.cwd)) {
      if (known && (turn.local || !isNew(turn.uuid, turn.startedAt, known))) continue;
      if (last) yield last;
      last = turn;
    }
    if (last?.outcome === CUT_OFF && (await isAtWork(reading))) throw busyElsewhere(reading.profile);
    // A fork would otherwise begin at the session's last message, before these turns.
    const memory = { ...known?.memory, conversationId: reading.nativeId, lastMessage: last?.lastMessage };
    if (last)
      yield { ...last, items: [...last.items, ...(await storedTasks(reading)), { type: 'memory_changed', memory }] };
  },
};
