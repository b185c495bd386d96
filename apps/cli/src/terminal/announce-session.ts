import type { ResultOf } from '@acphub/client';
import { oneLine, print, printJson, warn } from './output.ts';

/** The id of a session that was just made, for scripts, and for a person where it works. */
export function announceSession({ summary, state }: ResultOf<'_acphub/state'>, json?: boolean): void {
  if (json) return printJson(summary);
  const { id, cwd, worktree, worker } = summary;
  print(id);
  if (worktree) warn(oneLine(`It works in ${cwd}${worker ? ` on ${worker}` : ''}, on the branch ${worktree.branch}.`));
  if (state.setup) warn(`Prompts wait for its setup command, which \`acphub attach ${id.slice(0, 8)}\` shows.`);
}
