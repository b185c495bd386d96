// The user's command that makes a new worktree ready to work in.
import { randomUUID } from 'node:crypto';
import { relative, resolve } from 'node:path';
import { startProcess } from '@acphub/keeper';
import {
  type acp,
  ErrorCode,
  type Failure,
  headline,
  messageOf,
  type Origin,
  remark,
  SETUP_CALL,
  type SessionEvent,
  type SessionState,
  updateEvent,
} from '@acphub/protocol';
import { contains, Git, noteMadeFiles, realPath, withHome } from '@acphub/workspace';
import type { SessionEdges } from '../edges.ts';
import type { SessionSettings } from '../settings.ts';
import { projectOf, type SessionSpec } from '../spec.ts';
import { envOf, newLineage } from './place.ts';

const MAX_OUTPUT = 4 * 2 ** 20;
const TAIL = 500;

/** That of the innermost configured folder that holds the project, and that folder's path from the project. */
export function configuredSetup({ projects = {} }: SessionSettings, path: string): Origin['setup'] {
  const project = realPath(path);
  const [match] = Object.entries(projects)
    .map(([folder, { setup }]) => ({ folder: realPath(withHome(folder)), setup }))
    .filter(({ folder }) => contains(folder, project))
    .sort((a, b) => b.folder.length - a.folder.length);
  return match && { command: match.setup ?? '', folder: relative(project, match.folder) };
}

/** This machine's own setting comes before the one that a project has brought along. */
export function setupFor(settings: SessionSettings, spec: SessionSpec) {
  const { worktree, cwd, origin } = spec;
  const setup = worktree && (configuredSetup(settings, worktree.project) ?? (worktree.away && origin?.setup));
  if (!worktree || !setup?.command) return undefined;
  const inWorktree = resolve(cwd, setup.folder);
  const folder = contains(worktree.root, inWorktree) ? inWorktree : worktree.root;
  return { command: setup.command, cwd: folder, original: resolve(realPath(projectOf(spec)), relative(cwd, folder)) };
}

const changeCall = (fields: acp.ToolCallUpdate) => updateEvent({ sessionUpdate: 'tool_call_update', ...fields });

/** Ends the calls of a setup that is not running any more. */
export const closeSetupCalls = ({ calls }: SessionState): SessionEvent[] =>
  calls.flatMap(({ id }) => (id.startsWith(SETUP_CALL) ? changeCall({ toolCallId: id, status: 'failed' }) : []));

/** Runs it once. When `signal` aborts, its reason says why, or is null if the setup is to be left for later. */
export async function runSetup(
  edges: SessionEdges,
  spec: SessionSpec,
  signal: AbortSignal,
  record: (events: SessionEvent[], error?: Failure) => void,
): Promise<void> {
  const toolCallId = SETUP_CALL + randomUUID();
  let begun = false;
  let tail = '';

  async function run(): Promise<void> {
    const settings = edges.settings();
    const setup = setupFor(settings, spec);
    if (!setup || !spec.worktree) return;
    const { command, cwd, original } = setup;
    const call = {
      toolCallId,
      title: `Setup: ${headline(command, 200)}`,
      rawInput: { command },
      kind: 'execute',
      status: 'in_progress',
    } as const;
    begun = true;
    record([updateEvent({ sessionUpdate: 'tool_call', ...call }), { type: 'setup_changed', setup: 'running' }]);
    const env = { ...(await envOf(edges, spec)), ACPHUB_PROJECT: original };
    const exit = await noteMadeFiles(new Git(spec.worktree.root, env), false, async () => {
      signal.throwIfAborted();
      let printed = 0;
      const show = (append: string) => record([{ ...changeCall({ toolCallId }), append }]);
      const launch = { command: '/bin/sh', args: ['-c', `exec 2>&1 </dev/null\n${command}`], cwd, env };
      const child = startProcess(launch, newLineage(edges), (_, lines) => {
        if (printed <= MAX_OUTPUT) show(String(lines));
        if (printed <= MAX_OUTPUT && printed + lines.length > MAX_OUTPUT)
          show('[acphub leaves out what follows: it is over 4 MB]\n');
        printed += lines.length;
        tail = (tail + String(lines.subarray(-TAIL))).slice(-TAIL);
      });
      let overdue: string | undefined;
      const deadline = setTimeout(() => {
        overdue = `it had not ended after ${settings.timeouts.setup} seconds ("timeouts.setup")`;
        void child.end();
      }, settings.timeouts.setup * 1000);
      signal.addEventListener('abort', () => child.end());
      const { detail } = await child.exited.finally(() => clearTimeout(deadline));
      return overdue ?? detail;
    });
    signal.throwIfAborted();
    if (exit !== 'exit code 0') throw new Error(exit);
  }

  const ending = (status: acp.ToolCallStatus) => (begun ? [changeCall({ toolCallId, status })] : []);
  try {
    await run();
    record([...ending('completed'), { type: 'setup_changed' }]);
  } catch (error) {
    if (signal.aborted && signal.reason === null)
      return record([...ending('failed'), { type: 'setup_changed', setup: 'due' }]);
    const title = `The worktree's setup failed (${messageOf(error)})`;
    const remedy = `To run it again, send a prompt or run \`acphub retry ${spec.id.slice(0, 8)}\`. Its command is under "projects" in config.json.`;
    const events: SessionEvent[] = [
      ...ending('failed'),
      { type: 'setup_changed', setup: 'failed' },
      remark('error', title, remedy),
    ];
    record(events, { code: ErrorCode.held, message: `${title}, so the prompt is held.\n${tail}`.trim() });
  }
}
