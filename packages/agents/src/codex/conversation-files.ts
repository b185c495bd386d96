import { readdir, readFile, truncate } from 'node:fs/promises';
import { join } from 'node:path';
import { ErrorCode, HubError } from '@acphub/protocol';
import { type ConversationFiles, copyIfPlain, installTranscript } from '../conversation-files.ts';
import { codexHome } from './launch.ts';

const ROLLOUT = /^\d{4}\/\d\d\/\d\d\/rollout-[\w-]+\.jsonl$/;

/** A thread's file, and how much of it counts. Codex files each thread under the day that it began on. */
interface Rollout {
  path: string;
  bytes?: number;
}

/** A fork's file has only its own turns, and names the thread that has the earlier ones. The thread's own comes first. */
async function lineageIn(folder: string, threadId: string): Promise<Rollout[]> {
  const entries = await readdir(folder, { recursive: true }).catch(() => []);
  const unread = new Set(entries.filter((path) => ROLLOUT.test(path)));
  const lineage: Rollout[] = [];
  for (let base: { thread_id: string; end_byte_offset?: number } | undefined = { thread_id: threadId }; base; ) {
    const ending: string = `-${base.thread_id}.jsonl`;
    const path = [...unread].find((each) => each.endsWith(ending));
    if (!path && lineage.length > 0)
      throw new HubError(
        ErrorCode.conflict,
        `This conversation continues Codex's thread ${base.thread_id}, which is not in ${folder}. Unarchive that in Codex, and try again.`,
      );
    if (!path) break;
    unread.delete(path);
    lineage.push({ path, bytes: base.end_byte_offset });
    const content = await readFile(join(folder, path));
    base = JSON.parse(content.toString('utf8', 0, content.indexOf('\n')) || '{}').payload?.history_base;
  }
  return lineage;
}

export const codexFiles: ConversationFiles = {
  async gather({ profile, nativeId }, folder) {
    const sessions = join(codexHome(profile), 'sessions');
    for (const { path, bytes } of await lineageIn(sessions, nativeId)) {
      await copyIfPlain(join(sessions, path), join(folder, path));
      if (bytes !== undefined) await truncate(join(folder, path), bytes);
    }
  },

  async install({ profile, nativeId, isBorrowed }, folder) {
    const sessions = join(codexHome(profile), 'sessions');
    const [own, ...earlier] = await lineageIn(folder, nativeId);
    if (!own) return {};
    const install = ({ path }: Rollout, isBorrowed?: boolean) =>
      installTranscript(join(folder, path), join(sessions, path), { isBorrowed });
    for (const rollout of earlier) await install(rollout, true);
    return { changed: { rollout: join(sessions, own.path) }, displaced: await install(own, isBorrowed) };
  },
};
