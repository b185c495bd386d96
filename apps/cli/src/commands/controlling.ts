import { choicesOf, heldPrompts, type Session, sessionNotFound } from '@acphub/client';
import type { Removal } from '@acphub/protocol';
import { type CommonOptions, resolveSession, withClient, withSession } from '../connect.ts';
import { CliError, ExitCode } from '../exit-codes.ts';
import { oneLine, print, printJson, report, warn } from '../terminal/output.ts';
import { heldAdvice } from '../terminal/queue.ts';
import { table } from '../terminal/table.ts';

export const cancel = (reference: string, options: CommonOptions & { queue?: boolean }) =>
  withSession(reference, options, async (session) => {
    const { turn, queue } = session.view.get().state;
    const withdrawn = options.queue ? queue.map(({ id }) => id) : [];
    for (const promptId of withdrawn) await session.withdrawPrompt(promptId);
    if ((await session.stop()).unrecorded) {
      warn('The agent is stopped. The session shows that once the hub can store it.');
      return options.json && printJson({ cancelled: true, withdrawn });
    }
    await session.view.until(({ state, ended }) => !turn || state.turn?.id !== turn.id || ended);
    const held = heldPrompts(session.view.get().state).map(({ id }) => id);
    const holding = held.length > 0 ? ` ${heldAdvice(session.view.get().state, session.id)}` : '';
    report(
      options,
      { cancelled: turn !== undefined, withdrawn, held },
      `${turn ? 'The turn is cancelled.' : 'No turn was running.'}${holding}`,
    );
  });

export const resume = (reference: string, options: CommonOptions) =>
  withSession(reference, options, async (session) => {
    const released = heldPrompts(session.view.get().state).map(({ id }) => id);
    await session.resume();
    report(options, { released }, released.length > 0 ? 'The queue goes on.' : 'No prompt was held.');
  });

export const retry = (reference: string, options: CommonOptions & { atReset?: boolean }) =>
  withSession(reference, options, async (session) => {
    const { started } = await session.retry({ atReset: options.atReset });
    const at = session.view.get().state.retry?.at;
    report(
      options,
      { started, at },
      at
        ? `The turn goes on at ${new Date(at).toLocaleString()}.`
        : started
          ? 'The turn goes on.'
          : 'The setup runs again.',
    );
  });

function showOptions(session: Session, only: string | undefined, { json }: CommonOptions) {
  const options = session.view.get().state.options.filter(({ id }) => id === (only ?? id));
  if (only && options.length === 0)
    throw new CliError(ExitCode.usage, `This session has no option "${only}". Leave it out to list them.`);
  if (json) return printJson(options);
  const lines = table(options, [
    { heading: 'OPTION', text: ({ id }) => id },
    { heading: 'VALUE', text: ({ currentValue }) => String(currentValue) },
    {
      heading: 'CHOICES',
      text: (option) =>
        (option.type === 'select' ? choicesOf(option).map(({ value }) => value) : [true, false]).join(', '),
    },
  ]);
  print(lines.join('\n'));
}

export const set = (
  reference: string,
  optionId: string | undefined,
  value: string | undefined,
  options: CommonOptions,
) =>
  withSession(reference, options, async (session, client) => {
    if (optionId === 'env') {
      if (value !== undefined)
        throw new CliError(ExitCode.usage, `"env" takes no value. Run: NAME=VALUE acphub set ${reference} env`);
      await client.request('_acphub/set_env', { sessionId: session.id });
      return report(
        options,
        { id: session.id },
        "The session has this shell's environment. Its agent restarts with it before a prompt, once it is idle.",
      );
    }
    if (optionId && value !== undefined) await session.configure(optionId, value);
    showOptions(session, optionId, options);
  });

export const sleep = (reference: string, options: CommonOptions) =>
  withClient(options, async (client) => {
    const sessionId = await resolveSession(client, reference);
    await client.request('_acphub/sleep', { sessionId });
    const { conversationId } = (await client.request('_acphub/state', { sessionId })).summary;
    const own = conversationId ? ` Its own id for the conversation is ${oneLine(conversationId)}.` : '';
    report(options, { id: sessionId, conversationId }, `The agent is asleep.${own}`);
  });

export const rename = (reference: string, name: string, options: CommonOptions) =>
  withClient(options, async (client) => {
    const sessionId = await resolveSession(client, reference);
    const { title } = await client.request('session/set_title', { sessionId, title: name });
    report(options, { id: sessionId, name: title }, `Renamed to ${oneLine(title)}.`);
  });

function removalLines({ id, kept, because, unmerged, away }: Removal & { id: string }): string[] {
  return [
    `Deleted ${id.slice(0, 8)}.`,
    ...(kept ? [oneLine(`Its worktree is kept, because ${because}: ${kept}`)] : []),
    ...(away
      ? [
          `The worker ${away} is away, so it ends the session's agent and deletes its files once it is back. It keeps uncommitted or unmerged work, and its log says where.`,
        ]
      : []),
    ...(unmerged ? [`Its branch ${unmerged} is not merged, so it is kept.`] : []),
  ];
}

export const remove = (references: string[], options: CommonOptions) =>
  withClient(options, async (client) => {
    const ids = new Set(await Promise.all(references.map((reference) => resolveSession(client, reference))));
    const removed = [];
    try {
      for (const id of ids) {
        const removal = (await client.request('session/delete', { sessionId: id }))._meta.acphub;
        if (removal.absent) throw sessionNotFound(id);
        removed.push({ id, ...removal });
      }
    } finally {
      // Those before a failure are gone too, and only this says where their uncommitted work is.
      if (removed.length > 0) report(options, removed, removed.flatMap(removalLines).join('\n'));
    }
  });
