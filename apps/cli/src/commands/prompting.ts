import { type HubClient, modeOption, type NewSession, type Session } from '@acphub/client';
import { type CommonOptions, warnWhenAway, withClient, withSession } from '../connect.ts';
import { CliError, ExitCode } from '../exit-codes.ts';
import { readPrompt } from '../prompt-input.ts';
import { announceSession } from '../terminal/announce-session.ts';
import { answersByItself } from '../terminal/ask-policy.ts';
import { printJson, warn } from '../terminal/output.ts';
import { withProgress } from '../terminal/progress.ts';
import { warnOfRemarks } from '../terminal/remarks.ts';
import { runTurn, type TurnOptions } from '../terminal/run-turn.ts';
import { typedFolder } from '../typed-folder.ts';

export interface NewOptions
  extends CommonOptions,
    Pick<NewSession, 'agent' | 'cwd' | 'name' | 'worktree' | 'base' | 'branch' | 'wireLog' | 'worker' | 'inPlace'> {
  mode?: string;
  model?: string;
  label?: Record<string, string>;
}

interface PromptOptions extends TurnOptions {
  attach?: string[];
}

async function startSession(client: HubClient, options: NewOptions): Promise<Session> {
  const { agent, cwd, worktree, base, branch, wireLog, worker, inPlace, label: labels, name, mode, model } = options;
  const creating = client.create({
    inPlace,
    agent,
    cwd: typedFolder(cwd),
    name: name || undefined,
    worktree,
    base,
    branch,
    wireLog,
    worker,
    labels,
  });
  const session = await withProgress(client, options, creating);
  try {
    const offered = session.view.get().state.options;
    if (model) await session.configure(offered.find(({ category }) => category === 'model')?.id ?? 'model', model);
    if (mode) await session.configure(modeOption(offered)?.id ?? 'mode', mode);
    warnOfRemarks(session.view.get().entries);
    return session;
  } catch (error) {
    await client.request('session/delete', { sessionId: session.id });
    throw error;
  }
}

export async function run(words: string[], options: NewOptions & PromptOptions) {
  const prompt = await readPrompt(words, options.attach);
  await withClient({ ...options, answers: answersByItself(options.onAsk) }, async (client) =>
    runTurn(await startSession(client, options), prompt, options),
  );
}

/** Resolves to the session's id. Stdin is read only for a "-". */
export async function startWithPrompt(client: HubClient, words: string[], options: NewOptions): Promise<string> {
  const prompt = words.length > 0 && (await readPrompt(words));
  const session = await startSession(client, options);
  if (prompt) await session.send(prompt);
  return session.id;
}

export const create = (words: string[], options: NewOptions) =>
  withClient(options, async (client) => {
    const sessionId = await startWithPrompt(client, words, options);
    announceSession(await client.request('_acphub/state', { sessionId }), options.json);
  });

const ACCEPTED = {
  started: 'The turn has started.',
  queued: 'The prompt is queued.',
  steered: 'The prompt has joined the running turn.',
  held: 'A prompt with this key is held. `acphub resume` releases it.',
  ended: 'A prompt with this key has already run.',
};

export async function send(reference: string, words: string[], options: PromptOptions & { wait?: boolean }) {
  if (options.onAsk && !options.wait)
    throw new CliError(ExitCode.usage, '--on-ask needs --wait: only a command that is still running can answer.');
  const prompt = await readPrompt(words, options.attach);
  const answers = options.wait && answersByItself(options.onAsk);
  await withSession(reference, { ...options, answers }, async (session, client) => {
    if (options.wait) {
      const queued = () => session.view.get().state.queue.some(({ author }) => session.isOwn(author));
      warnWhenAway(
        client,
        () => `The link to the hub is lost.${queued() ? ' The prompt is stored in the queue.' : ''}`,
      );
      return runTurn(session, prompt, options);
    }
    const receipt = await session.send(prompt, options);
    if (options.json) printJson({ sessionId: session.id, ...receipt });
    else warn(ACCEPTED[receipt.disposition]);
  });
}
