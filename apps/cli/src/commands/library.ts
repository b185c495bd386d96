import type { ExportFormat, HubClient } from '@acphub/client';
import { type CommonOptions, isUuid, resolveSession, withClient } from '../connect.ts';
import { CliError, ExitCode } from '../exit-codes.ts';
import { announceSession } from '../terminal/announce-session.ts';
import { drained, plain, print, printJson, visible, warn } from '../terminal/output.ts';
import { warnOfRemarks } from '../terminal/remarks.ts';
import { table } from '../terminal/table.ts';

type NamingOptions = CommonOptions & { name?: string };

export const exportSession = (reference: string, options: CommonOptions & { format: ExportFormat }) =>
  withClient(options, async (client) => {
    const format = options.json ? 'jsonl' : options.format;
    for await (const piece of client.export(await resolveSession(client, reference), format)) {
      process.stdout.write(format === 'jsonl' ? visible(piece) : plain(piece));
      await drained();
    }
  });

async function warnOfLatestRemarks(client: HubClient, sessionId: string) {
  const { entries } = (await client.open(sessionId)).view.get();
  const latest = entries.slice(entries.findLastIndex(({ type }) => type === 'turn_ended') + 1);
  warnOfRemarks(latest.filter((entry) => entry.type === 'remark' && entry.severity !== 'info'));
}

async function announce(client: HubClient, sessionId: string, { json }: CommonOptions) {
  announceSession(await client.request('_acphub/state', { sessionId }), json);
}

export const fork = (reference: string, { name, at, ...options }: NamingOptions & { at?: number }) =>
  withClient(options, async (client) => {
    const parentId = await resolveSession(client, reference);
    const { sessionId } = await client.request('session/fork', {
      sessionId: parentId,
      _meta: { acphub: { at, name: name || undefined } },
    });
    await warnOfLatestRemarks(client, sessionId);
    await announce(client, sessionId, options);
  });

async function adopt(client: HubClient, reference: string, options: NamingOptions & { worker?: string }) {
  const { worker } = options;
  // A whole id also finds a conversation that is not offered, such as that of a session which was deleted.
  const listed = isUuid(reference) ? undefined : await client.request('_acphub/imports/list', { worker });
  const [match, ...others] = listed?.conversations.filter(({ nativeId }) => nativeId.startsWith(reference)) ?? [
    { nativeId: reference, worker },
  ];
  if (!match) {
    const message = `No conversation to import has an id that starts with "${reference}". See \`acphub import\`.`;
    throw new CliError(ExitCode.notFound, [message, ...(listed?.problems ?? [])].join(' '));
  }
  if (others.length > 0)
    throw new CliError(ExitCode.usage, `"${reference}" fits several conversations. Give more of the id.`);
  const { sessionId } = await client.request('_acphub/imports/adopt', { ...match, name: options.name || undefined });
  await warnOfLatestRemarks(client, sessionId);
  await announce(client, sessionId, options);
}

export const importConversation = (reference: string | undefined, options: NamingOptions & { worker?: string }) =>
  withClient(options, async (client) => {
    if (reference) return adopt(client, reference, options);
    const { conversations, problems } = await client.request('_acphub/imports/list', { worker: options.worker });
    for (const problem of problems) warn(plain(problem));
    if (options.json) return printJson(conversations);
    if (conversations.length === 0) return warn('No conversation was found that the hub lacks.');
    const lines = table(conversations, [
      // Codex's ids begin with the time, so their first few characters are often the same.
      { heading: 'ID', text: ({ nativeId }) => nativeId.slice(0, 13) },
      { heading: 'AGENT', text: ({ agent }) => agent },
      { heading: 'LAST USED', text: ({ updatedAt }) => new Date(updatedAt).toLocaleDateString() },
      { heading: 'FOLDER', text: ({ cwd, folderGone }) => (folderGone ? `(gone) ${cwd}` : cwd), flexible: true },
      { heading: 'TITLE', text: ({ title }) => title, flexible: true },
    ]);
    print(lines.join('\n'));
  });
