import type { ExportFormat, HubClient } from '@acphub/client';
import { assertNameFree, type CommonOptions, resolveSession, withClient } from '../connect.ts';
import { CliError, ExitCode } from '../exit-codes.ts';
import { drained, oneLine, painter, plain, print, printJson, visible, warn } from '../terminal/output.ts';
import { table } from '../terminal/table.ts';

type NamingOptions = CommonOptions & { name?: string };

export const search = (words: string[], options: CommonOptions & { session?: string; limit?: number }) =>
  withClient(options, async (client) => {
    const sessionId = options.session && (await resolveSession(client, options.session));
    const { hits } = await client.request('_acphub/search', {
      query: words.join(' '),
      sessionId,
      limit: options.limit,
    });
    if (options.json) return printJson(hits);
    if (hits.length === 0) return warn('Nothing matches.');
    const paint = painter(process.stdout);
    const lines = [...new Set(hits.map((hit) => hit.sessionId))].flatMap((id) => {
      const own = hits.filter((hit) => hit.sessionId === id);
      const snippets = own.map(({ snippet }) =>
        snippet.map(({ text, match }) => (match ? paint('yellow', plain(text)) : plain(text))).join(''),
      );
      return [
        `${paint('dim', id.slice(0, 8))}  ${paint('bold', oneLine(own[0]?.name ?? ''))}`,
        ...snippets.map((snippet) => `  ${snippet}`),
      ];
    });
    print(lines.join('\n'));
  });

export const exportSession = (reference: string, options: CommonOptions & { format: ExportFormat }) =>
  withClient(options, async (client) => {
    const format = options.json ? 'jsonl' : options.format;
    for await (const piece of client.export(await resolveSession(client, reference), format)) {
      process.stdout.write(format === 'jsonl' ? visible(piece) : plain(piece));
      await drained();
    }
  });

async function announce(client: HubClient, sessionId: string, { name, json }: NamingOptions) {
  if (name) await client.request('session/set_title', { sessionId, title: name });
  if (json) printJson((await client.request('_acphub/state', { sessionId })).summary);
  else print(sessionId);
}

export const fork = (reference: string, options: NamingOptions) =>
  withClient(options, async (client) => {
    await assertNameFree(client, options.name);
    const { sessionId } = await client.request('session/fork', { sessionId: await resolveSession(client, reference) });
    await announce(client, sessionId, options);
  });

export const importConversation = (reference: string | undefined, options: NamingOptions & { worker?: string }) =>
  withClient(options, async (client) => {
    const { conversations } = await client.request('_acphub/imports/list', { worker: options.worker });
    if (reference) {
      const [match, ...others] = conversations.filter(({ nativeId }) => nativeId.startsWith(reference));
      if (!match)
        throw new CliError(
          ExitCode.notFound,
          `No conversation to import has an id that starts with "${reference}". See \`acphub import\`.`,
        );
      if (others.length > 0)
        throw new CliError(ExitCode.usage, `"${reference}" fits several conversations. Give more of the id.`);
      await assertNameFree(client, options.name);
      return announce(client, (await client.request('_acphub/imports/adopt', match)).sessionId, options);
    }
    if (options.json) return printJson(conversations);
    if (conversations.length === 0) return warn('Claude Code and Codex have no conversations here that the hub lacks.');
    const lines = table(conversations, [
      // Codex's ids begin with the time, so their first few characters are often the same.
      { heading: 'ID', text: ({ nativeId }) => nativeId.slice(0, 13) },
      { heading: 'AGENT', text: ({ agent }) => agent },
      { heading: 'LAST USED', text: ({ updatedAt }) => new Date(updatedAt).toLocaleDateString() },
      { heading: 'FOLDER', text: ({ cwd }) => cwd, flexible: true },
      { heading: 'TITLE', text: ({ title }) => title, flexible: true },
    ]);
    print(lines.join('\n'));
  });
