import { createInterface } from 'node:readline/promises';
import {
  counted,
  type HubClient,
  type Landing,
  listed,
  skippedText,
  type UndoPlan,
  unexplainedText,
} from '@acphub/client';
import { type CommonOptions, resolveSession, withClient } from '../connect.ts';
import { CliError, ExitCode } from '../exit-codes.ts';
import { fileLines, shownPath } from '../terminal/changes.ts';
import { oneLine, plain, print, printJson, report, warn } from '../terminal/output.ts';
import { typedFolder } from '../typed-folder.ts';

/** Asks a person, if there is one to ask. */
async function agrees({ json }: CommonOptions, question: string): Promise<boolean> {
  if (json || !process.stdin.isTTY || !process.stderr.isTTY) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string>((resolve) => {
    terminal.once('close', () => resolve(''));
    terminal.question(`${question} [y/N] `).then(resolve, () => {});
  });
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}

interface UndoOptions extends CommonOptions {
  turn?: number;
  dryRun?: boolean;
  yes?: boolean;
}

function showPlan({ files, skipped }: UndoPlan) {
  for (const line of fileLines(files, process.stderr)) warn(line);
  if (skipped.length > 0) warn(oneLine(`These stay as they are: ${skippedText(skipped)}.`));
}

const reverse = (redo: boolean) => (reference: string, options: UndoOptions) =>
  withClient(options, async (client) => {
    const sessionId = await resolveSession(client, reference);
    const verb = redo ? 'redone' : 'undone';
    let plan = await client.request('_acphub/undo', { sessionId, redo, turn: options.turn, preview: options.dryRun });
    const { turn, conflicts, unexplained, token: confirm } = plan;
    if (conflicts.length > 0) {
      if (options.json) printJson(plan);
      const message = `Turn ${turn} cannot be ${verb}, because later changes conflict with that in ${listed(conflicts.map(shownPath))}. Nothing was changed. Take those back first.`;
      throw new CliError(ExitCode.conflict, message);
    }
    if (!options.json) showPlan(plan);
    const doubt = unexplainedText(unexplained.map(shownPath));
    if (options.dryRun)
      return report(
        options,
        plan,
        `${unexplained.length > 0 ? `${doubt} ` : ''}Turn ${turn} can be ${verb}, in ${counted(plan.files.length, 'file')}. This was a dry run.`,
      );
    if (!plan.done) {
      if (!options.yes && !(await agrees(options, `${doubt} Undo all of it?`))) {
        if (options.json) printJson(plan);
        throw new CliError(ExitCode.conflict, `${doubt} Nothing was changed. Add --yes to undo all of it.`);
      }
      plan = await client.request('_acphub/undo', { sessionId, redo, turn, confirm });
      if (!plan.done)
        throw new CliError(ExitCode.conflict, 'The files have changed meanwhile, so nothing was done. Try again.');
    }
    report(
      options,
      plan,
      `Turn ${turn} is ${verb}, in ${counted(plan.files.length, 'file')}. The agent is told with its next prompt.`,
    );
  });

export const undo = reverse(false);
export const redo = reverse(true);

async function archiveSession(client: HubClient, sessionId: string) {
  const remains = await client.request('_acphub/archive', { sessionId });
  const kept = remains.kept ? ` Its worktree stays at ${remains.kept}, because ${remains.because}.` : '';
  return { remains, sentence: oneLine(`Archived.${kept}`) };
}

interface LandOptions extends CommonOptions {
  squash?: boolean;
  push?: boolean;
  message?: string;
  into?: string;
  handOver?: boolean;
  archive?: boolean;
  all?: boolean;
}

export const land = (reference: string, options: LandOptions) =>
  withClient(options, async (client) => {
    const { squash, push, message, into, all, json } = options;
    const sessionId = await resolveSession(client, reference);
    const how = push ? 'push' : squash ? 'squash' : 'merge';
    const attempt = (handOver?: boolean) =>
      client.request('_acphub/land', { sessionId, how, message, into, all, handOver });
    let landing: Landing = await attempt(options.handOver);
    if (landing.obstacle?.output && !json) warn(plain(landing.obstacle.output));
    if (
      landing.obstacle &&
      !landing.handedOver &&
      (await agrees(options, `${oneLine(landing.obstacle.message)}. Hand that to the agent?`))
    )
      landing = await attempt(true);

    const { obstacle, handedOver, branch, commit = '' } = landing;
    if (obstacle) {
      if (json) printJson(landing);
      const files = obstacle.kind === 'hook' && obstacle.files.length > 0 ? ` of ${listed(obstacle.files)}` : '';
      const next = handedOver
        ? 'The agent has been asked to deal with that. Land again once its turn has ended.'
        : `Nothing was changed. ${obstacle.kind === 'dirty' ? 'Commit or stash those, or add' : 'Add'} --hand-over to have the agent deal with that.`;
      throw new CliError(ExitCode.conflict, oneLine(`${obstacle.message}${files}. ${next}`));
    }
    if (!json)
      warn(
        oneLine(`${push ? `Pushed ${branch} to` : `Landed ${branch} on`} ${landing.into}, as ${commit.slice(0, 10)}.`),
      );
    if (!json) for (const note of landing.notes ?? []) warn(oneLine(note));
    if (!options.archive && !(await agrees(options, 'Archive the session, and free its worktree?')))
      return report(options, landing, `\`acphub archive ${sessionId.slice(0, 8)}\` frees its worktree.`);
    const { remains, sentence } = await archiveSession(client, sessionId);
    report(options, { ...landing, archived: remains }, sentence);
  });

export const archive = (reference: string, options: CommonOptions) =>
  withClient(options, async (client) => {
    const id = await resolveSession(client, reference);
    const { remains, sentence } = await archiveSession(client, id);
    report(options, { id, ...remains }, sentence);
  });

export const unarchive = (reference: string, options: CommonOptions) =>
  withClient(options, async (client) => {
    const sessionId = await resolveSession(client, reference);
    await client.request('_acphub/archive', { sessionId, archived: false });
    const { summary } = await client.request('_acphub/state', { sessionId });
    report(options, summary, oneLine(`The session is back, in ${summary.cwd}.`));
  });

export const path = (reference: string, options: CommonOptions & { set?: string }) =>
  withClient(options, async (client) => {
    const sessionId = await resolveSession(client, reference);
    if (options.set !== undefined)
      await client.request('_acphub/relocate', { sessionId, cwd: typedFolder(options.set) });
    const { cwd, worker, archived, worktree } = (await client.request('_acphub/state', { sessionId })).summary;
    if (options.set !== undefined)
      warn(oneLine(`The session's ${worktree ? 'project' : 'folder'} is now ${worktree?.project ?? cwd}.`));
    if (archived && worktree)
      warn('The session is archived, so its worktree may not be there. `acphub unarchive` brings it back.');
    if (worker && !options.json) warn(`That is on the worker ${worker}.`);
    if (options.json) printJson({ cwd, worker });
    else print(process.stdout.isTTY ? shownPath(cwd) : cwd);
  });
