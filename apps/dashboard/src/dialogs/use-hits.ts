import type { SearchPage } from '@acphub/client';
import { useState } from 'react';
import { useHub } from '../hub/context.ts';
import { useAction } from '../hub/use-action.ts';
import { useQuery } from '../hub/use-query.ts';

/** The hits of a search, to which `loadMore` adds a page. Those of the search before stay, as `stale`, until it answers. */
export function useHits(params: { query: string; sessionId?: string }) {
  const { client } = useHub();
  const { result: first, error, stale } = useQuery('_acphub/search', params.query ? params : undefined);
  const [longer, setLonger] = useState<{ from: SearchPage; page: SearchPage }>();
  const paging = useAction({ inline: true });
  const page = params.query ? (longer && longer.from === first ? longer.page : first) : undefined;

  async function loadMore() {
    if (!first || !page) return;
    const next = await client.request('_acphub/search', { ...params, cursor: page.nextCursor });
    setLonger({ from: first, page: { ...next, hits: [...page.hits, ...next.hits] } });
  }
  return {
    page,
    stale,
    error: error ?? (stale ? undefined : paging.error),
    loadMore: () => paging.blocked || paging.run(loadMore),
  };
}
