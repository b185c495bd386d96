import {
  counted,
  duration,
  type HubClient,
  isLoopback,
  joinCommand,
  messageOf,
  nameForHost,
  type WorkerInfo,
} from '@acphub/client';
import { type CommonOptions, resolveSession, withClient } from '../connect.ts';
import { CliError, ExitCode } from '../exit-codes.ts';
import { oneLine, print, printJson, report, warn } from '../terminal/output.ts';
import { withProgress } from '../terminal/progress.ts';
import { warnOfRemarks } from '../terminal/remarks.ts';
import { table } from '../terminal/table.ts';

function stateOf({ state, draining, heardAt }: WorkerInfo): string {
  if (state === 'away' && heardAt) return `away for ${duration(Date.now() - heardAt)}`;
  return state === 'ready' && draining ? 'draining' : state;
}

export const workers = (options: CommonOptions) =>
  withClient(options, async (client) => {
    const { workers } = await client.request('_acphub/workers', {});
    if (options.json) return printJson(workers);
    if (workers.length === 0)
      return warn(
        'There are no workers. Add one with `acphub workers add ssh://HOST`, or `acphub workers invite NAME`.',
      );
    const lines = table(workers, [
      { heading: 'NAME', text: ({ name }) => name },
      { heading: 'STATE', text: stateOf },
      { heading: 'RUNNING', text: ({ state, live, capacity }) => (state === 'ready' ? `${live}/${capacity}` : '') },
      { heading: 'VERSION', text: ({ version }) => version ?? '' },
      { heading: 'AGENTS', text: ({ agents }) => agents.join(','), flexible: true },
      {
        heading: 'LABELS',
        text: ({ labels }) =>
          Object.entries(labels)
            .map((pair) => pair.join('='))
            .join(','),
        flexible: true,
      },
      { heading: 'FOLDERS', text: ({ folders }) => folders.join(','), flexible: true },
    ]);
    print(lines.join('\n'));
    for (const { problem } of workers) if (problem) warn(oneLine(problem));
  });

export const invite = (name: string, options: CommonOptions & { expires?: number }) =>
  withClient(options, async (client) => {
    const expiresInSeconds = options.expires && Math.ceil(options.expires);
    const { url, expiresAt } = await client.request('_acphub/workers/invite', { name, expiresInSeconds });
    if (options.json) return printJson({ url, expiresAt });
    warn(`On ${name}, run this before ${new Date(expiresAt).toLocaleString()}. It works once.`);
    print(joinCommand(url));
    if (isLoopback(new URL(url).hostname))
      warn(
        'That address leads to the hub only from this machine. For another, run `acphub workers add ssh://HOST`, or serve with TLS and a --public-url.',
      );
  });

interface AddOptions extends CommonOptions {
  name?: string;
  label?: Record<string, string>;
  folder?: string[];
  capacity?: number;
}

export async function add(given: string, { label: labels, folder: folders, capacity, ...options }: AddOptions) {
  const { ssh, name: hostName } = nameForHost(given);
  const name = options.name ?? hostName;
  await withClient(options, async (client) => {
    await client.request('_acphub/workers/add', { name, ssh, labels, folders, capacity });
    const worker = (await client.request('_acphub/workers', {})).workers.find((each) => each.name === name);
    const agents =
      worker?.agents.filter((agent) => agent !== 'demo').join(', ') ||
      'no agent yet (`acphub doctor` there says what to install)';
    report(
      options,
      worker,
      oneLine(`${name} is ready, with ${agents}. In a repository, try \`acphub new --worker ${name}\`.`),
    );
  });
}

export const remove = (name: string, options: CommonOptions) =>
  withClient(options, async (client) => {
    const { sessions, wasAway } = await client.request('_acphub/workers/remove', { name });
    const sentences = [
      `${name} is removed.`,
      wasAway && 'It is away, so its agents may run on. Stop it there.',
      sessions > 0 &&
        `It had ${counted(sessions, 'session')}, which can be read and deleted, and go on if it joins again under that name.`,
    ];
    report(options, { name, sessions }, sentences.filter(Boolean).join(' '));
  });

async function moveOne(client: HubClient, sessionId: string, to: string | undefined, options: CommonOptions) {
  const session = await client.open(sessionId, { bytes: 1 });
  const from = session.view.get().entries.length;
  // The hub goes on with a move after a restart, and asking again joins it.
  await withProgress(client, options, client.requestWithRetry('_acphub/move', { sessionId, to }));
  const { summary, seq } = await client.request('_acphub/state', { sessionId });
  const { entries } = await session.view.until(({ ended }) => ended || session.seq >= seq);
  warnOfRemarks(entries.slice(from).filter((entry) => entry.type === 'remark' && entry.severity !== 'info'));
  session.close();
  if (!options.json) warn(oneLine(`"${summary.name}" is on ${summary.worker ?? 'local'}, in ${summary.cwd}.`));
  return summary;
}

export const move = (reference: string, options: CommonOptions & { to?: string; cancel?: boolean; wait: boolean }) =>
  withClient({ ...options, patient: true }, async (client) => {
    const { to, cancel, wait } = options;
    if (!to && !cancel)
      throw new CliError(ExitCode.usage, 'Say where to, with --to. `acphub workers` lists the machines.');
    const sessionId = await resolveSession(client, reference);
    if (cancel) {
      await client.request('_acphub/move/cancel', { sessionId });
      return report(options, { id: sessionId }, 'The move is called off.');
    }
    if (!wait) {
      await client.request('_acphub/move', { sessionId, to, wait });
      const { movingTo, worker = 'local' } = (await client.request('_acphub/state', { sessionId })).summary;
      const text = movingTo ? `moves to ${movingTo} once its turn has ended` : `is on ${worker}`;
      return report(options, { id: sessionId, to }, `The session ${text}.`);
    }
    const summary = await moveOne(client, sessionId, to, options);
    if (options.json) printJson(summary);
  });

/** Every move is asked for before any is awaited, so that no session starts another turn while the others move. */
async function moveAll(client: HubClient, name: string, options: CommonOptions & { to?: string }) {
  const { sessions } = await client.request('_acphub/sessions', { limit: 10_000, unlisted: true });
  const { sessions: archived } = await client.request('_acphub/sessions', {
    limit: 10_000,
    unlisted: true,
    archived: true,
  });
  const [moved, stayed]: [string[], { id: string; name: string; reason: string }[]] = [[], []];
  const waiting = [];
  for (const session of [...sessions, ...archived].filter(({ worker }) => worker === name)) {
    const stays = (error: unknown) =>
      void stayed.push({ id: session.id, name: session.name, reason: messageOf(error) });
    const told = await client
      .request('_acphub/move', { sessionId: session.id, to: options.to, wait: false })
      .catch(stays);
    if (told) waiting.push({ id: session.id, to: told.to, stays, isBusy: session.turnStartedAt !== undefined });
  }
  waiting.sort((a, b) => Number(a.isBusy) - Number(b.isBusy));
  for (const { id, to, stays } of waiting) await moveOne(client, id, to, options).then(() => moved.push(id), stays);
  return { moved, stayed };
}

export const drain = (name: string, options: CommonOptions & { undo?: boolean; move?: boolean; to?: string }) =>
  withClient({ ...options, patient: options.move }, async (client) => {
    if (options.to && !options.move) throw new CliError(ExitCode.usage, '--to needs --move.');
    const draining = !options.undo;
    await client.request('_acphub/workers/drain', { name, draining });
    if (!options.move)
      return report(
        options,
        { name, draining },
        draining ? `${name} finishes its turns and takes no new ones.` : `${name} takes work again.`,
      );
    const { moved, stayed } = await moveAll(client, name, options);
    if (options.json) printJson({ name, draining, moved, stayed });
    if (stayed.length === 0) return options.json || warn(`${name} is empty, and takes no new work.`);
    const lines = stayed.map(({ id, name, reason }) => `\n  ${id.slice(0, 8)}  ${oneLine(`${name}: ${reason}`)}`);
    throw new CliError(ExitCode.conflict, `${name} still has ${counted(stayed.length, 'session')}:${lines.join('')}`);
  });
