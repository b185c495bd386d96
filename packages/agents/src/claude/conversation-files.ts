import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import {
  type ConversationFiles,
  type ConversationPlace,
  copyIfPlain,
  installTranscript,
} from '../conversation-files.ts';
import { envOf } from '../profiles.ts';
import { configFolder } from './folders.ts';
import { transcriptOf, usualTranscript } from './stored-conversations.ts';

/** Subagents' transcripts and long tool results. */
const sideFolderOf = (transcript: string) => transcript.replace(/\.jsonl$/, '');

/** A list that the user has pinned is shared with other conversations, and a fork begins with none. */
const tasksOf = ({ profile, nativeId, isBorrowed }: ConversationPlace) =>
  isBorrowed || envOf(profile).CLAUDE_CODE_TASK_LIST_ID ? undefined : join(configFolder(profile), 'tasks', nativeId);

export const claudeFiles: ConversationFiles = {
  async gather(where, folder) {
    const [transcript, tasks] = [await transcriptOf(where), tasksOf(where)];
    if (!transcript) return;
    await mkdir(folder, { recursive: true });
    await copyIfPlain(transcript, join(folder, 'transcript.jsonl'));
    await copyIfPlain(sideFolderOf(transcript), join(folder, 'besides'));
    if (tasks) await copyIfPlain(tasks, join(folder, 'tasks'));
  },

  async install(where, folder) {
    const [transcript, tasks] = [await usualTranscript(where), tasksOf(where)];
    const displaced = await installTranscript(join(folder, 'transcript.jsonl'), transcript, where);
    await copyIfPlain(join(folder, 'besides'), sideFolderOf(transcript));
    if (!tasks) return { displaced };
    // An earlier copy has the tasks that were deleted since.
    await rm(tasks, { recursive: true, force: true });
    await copyIfPlain(join(folder, 'tasks'), tasks);
    return { displaced };
  },
};
