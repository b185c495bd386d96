import type { HubClient, SearchHit, SearchPage, SearchQuery } from '@acphub/client';
import { type CommonOptions, resolveSession, withClient } from '../connect.ts';
import { oneLine, painter, plain, print, printJson, warn } from '../terminal/output.ts';

const USUAL_LIMIT = 30;
/** The most that the hub gives at once. */
const PAGE = 500;

async function findHits(client: HubClient, { limit, ...query }: SearchQuery): Promise<SearchPage> {
  const hits: SearchHit[] = [];
  for (let cursor: string | undefined; ; ) {
    const params = { ...query, cursor, limit: Math.min(PAGE, limit - hits.length) };
    const page = await client.request('_acphub/search', params);
    hits.push(...page.hits);
    cursor = page.nextCursor;
    if (!cursor || hits.length >= limit) return { ...page, hits };
  }
}

function linesOf({ hits, more }: SearchPage): string[] {
  const paint = painter(process.stdout);
  const bySession = new Map<string, SearchHit[]>(hits.map(({ sessionId }) => [sessionId, []]));
  for (const hit of hits) bySession.get(hit.sessionId)?.push(hit);
  return [...bySession].flatMap(([id, own]) => [
    `${paint('dim', id.slice(0, 8))}  ${paint('bold', oneLine(own[0]?.name ?? ''))}`,
    ...own.map(({ snippet, checklist }) => {
      const words = snippet.map(({ text, match }) => (match ? paint('yellow', plain(text)) : plain(text)));
      return `  ${checklist ? paint('dim', 'Step: ') : ''}${words.join('')}`;
    }),
    ...(more.includes(id) ? [paint('dim', `  More with --session ${id.slice(0, 8)}`)] : []),
  ]);
}

export const search = (words: string[], options: CommonOptions & { session?: string; limit?: number; all?: boolean }) =>
  withClient(options, async (client) => {
    const { all, limit = all ? Number.POSITIVE_INFINITY : USUAL_LIMIT } = options;
    const sessionId = options.session && (await resolveSession(client, options.session));
    // A hub of version 0.1.0, which `--url` may name, gives no `more`.
    const { more = [], ...found } = await findHits(client, { query: words.join(' '), sessionId, all, limit });
    if (options.json) printJson(found.hits);
    else if (found.hits.length === 0) warn('Nothing matches.');
    else print(linesOf({ ...found, more }).join('\n'));
    if (found.nextCursor) warn('There are more matches. Give --all, or a higher --limit.');
    else if (options.json && more.length > 0) warn('Some sessions have more matches. Give --all, or --session.');
  });
