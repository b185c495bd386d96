import { fieldsOf, type HubClient, isBusy, limitText, tallyText, type UsageLimit } from '@acphub/client';
import { ErrorCode, hasCode } from '@acphub/protocol';
import { type CommonOptions, resolveSession, withClient } from '../connect.ts';
import { describeAsk, interruptedPlan } from '../terminal/asks.ts';
import { checklistLines } from '../terminal/checklist.ts';
import { diskUseText } from '../terminal/disk-use.ts';
import { oneLine, plain, print, printJson, visible } from '../terminal/output.ts';
import { queueLine } from '../terminal/queue.ts';

const facts = (pairs: [string, string | undefined][]) =>
  pairs.flatMap(([name, value]) => (value ? `${`${oneLine(name)}:`.padEnd(9)} ${oneLine(value)}` : []));

const section = (heading: string, lines: string[]) =>
  lines.length > 0 ? ['', heading, ...lines.map((line) => `  ${line}`)] : [];

function describeLimit({ name, usedPercent, resetsAt, reached }: UsageLimit): string {
  const use = reached ? 'reached' : usedPercent !== undefined && `${Math.round(usedPercent)}% used`;
  return [name, use, resetsAt && `resets ${new Date(resetsAt).toLocaleString()}`].filter(Boolean).join(', ');
}

async function hubStatus(client: HubClient, { json }: CommonOptions) {
  const { sessions } = await client.request('_acphub/sessions', { limit: 10_000 });
  const { url, version, person } = client.status.get();
  const [busy, needAction] = [
    sessions.filter(({ status }) => isBusy(status)).length,
    sessions.filter(({ asks }) => asks.length > 0).length,
  ];
  // A hub of version 0.1.0, which `--url` may name, has neither method.
  const unlessOld = (error: unknown) => (hasCode(error, ErrorCode.methodNotFound) ? undefined : Promise.reject(error));
  const processes =
    person?.role === 'owner' ? await client.request('_acphub/processes', {}).catch(unlessOld) : undefined;
  const disk = processes && (await client.request('_acphub/disk', {}));
  if (json) return printJson({ url, version, ...processes, person, sessions: sessions.length, busy, needAction, disk });
  const counts = `${sessions.length}, of which ${busy} busy and ${needAction} needing action`;
  print(
    facts([
      ['hub', `${url} (acphub ${version})`],
      ['process', processes && `${processes.pid}, under the keeper ${processes.keeperPid}`],
      ['stopping', processes?.stopping ? 'once the running turns have ended, and it starts no other' : undefined],
      ['you', `${person?.name} (${person?.role})`],
      ['sessions', counts],
      ['disk', disk && diskUseText(disk)],
    ]).join('\n'),
  );
}

export const status = (reference: string | undefined, options: CommonOptions) =>
  withClient(options, async (client) => {
    if (!reference) return hubStatus(client, options);
    const { summary, state } = await client.request('_acphub/state', {
      sessionId: await resolveSession(client, reference),
    });
    const { checklist, asks, queue, options: configOptions, usage, limits = [], scheduledJobs = 0 } = state;
    const asksForPlan = asks.some((ask) => ask.kind === 'permission' && ask.planId !== undefined);
    const proposal = (asksForPlan ? state.proposal : interruptedPlan(state))?.content;
    if (options.json)
      return printJson({ ...summary, checklist, proposal, asks, queue, configOptions, usage, limits, scheduledJobs });

    const lines = [
      ...facts([
        ['name', summary.name],
        ['id', summary.id],
        ['agent', summary.agent],
        ["agent's id", summary.conversationId],
        ['folder', summary.cwd],
        ['branch', summary.worktree?.branch],
        ['changes', summary.changes && tallyText(summary.changes)],
        ['setup', state.setup],
        ['made by', summary.createdBy?.name],
        ['worker', summary.worker],
        ['project', summary.worktree?.away && `${summary.worktree.project} on ${summary.worktree.away.from}`],
        ['moving to', summary.movingTo],
        ['status', summary.archived ? 'archived' : summary.status.replace('_', ' ')],
        ['waits', limitText(summary, (at) => new Date(at).toLocaleString())],
        ['running', summary.background?.join(', ')],
        ...configOptions.map(({ id, currentValue, description }): [string, string] => [
          id,
          description?.startsWith('now ') ? `${currentValue} (${description})` : String(currentValue),
        ]),
        ['context', usage && `${usage.used} of ${usage.size} tokens`],
        ['cost', summary.cost && `${summary.cost.amount.toFixed(2)} ${summary.cost.currency}`],
        ...limits.map((limit): [string, string] => ['limit', describeLimit(limit)]),
        ['jobs', scheduledJobs > 0 ? `${scheduledJobs} scheduled, which keep the agent awake` : undefined],
      ]),
      ...section(
        'The last turn:',
        state.turn
          ? []
          : plain(state.lastTurn?.outcome.error?.message ?? '')
              .split('\n')
              .filter(Boolean),
      ),
      ...section('Checklist:', checklistLines(state)),
      ...section(
        'Queue:',
        queue.map((prompt) => queueLine(prompt)),
      ),
      ...section('Proposed plan:', proposal ? visible(proposal.trimEnd()).split('\n') : []),
      ...asks.flatMap((ask) => {
        const choices =
          ask.kind === 'permission'
            ? ask.options.map(({ optionId, name }) => `--option ${optionId}: ${name}`)
            : fieldsOf(ask).map(
                ({ name, choices }) => `--answer ${name}=${choices?.map((choice) => choice.const).join('|') ?? 'TEXT'}`,
              );
        return section(`Request ${oneLine(ask.id)}:`, [...describeAsk(ask), ...choices.map(visible)]);
      }),
    ];
    print(lines.join('\n'));
  });
