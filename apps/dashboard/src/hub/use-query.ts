import { isUnavailable, type Method, messageOf, type ParamsOf, type ResultOf } from '@acphub/client';
import { useCallback, useEffect, useState } from 'react';
import { useHub } from './context.ts';

/** How soon a question is asked again if it failed because a worker was away. */
const RETRY_MS = 3000;

interface Query<Result> {
  result?: Result;
  error?: string;
  /** The result is still that of earlier parameters. */
  stale: boolean;
  refresh(): void;
}

/** Asks again when the parameters or `version` change and when the link returns. Without parameters it asks nothing. */
export function useQuery<M extends Method>(
  method: M,
  params: ParamsOf<M> | undefined,
  version = '',
): Query<ResultOf<M>> {
  const { client, online } = useHub();
  const [reply, setReply] = useState<{ result?: ResultOf<M>; error?: string; to?: string }>({});
  const [round, setRound] = useState(0);
  const json = JSON.stringify(params);
  // biome-ignore lint/correctness/useExhaustiveDependencies: `round` and `version` exist to make it ask again
  useEffect(() => {
    if (!online || json === undefined) return;
    let wanted = true;
    let retry: ReturnType<typeof setTimeout>;
    client.request(method, JSON.parse(json)).then(
      (result) => wanted && setReply({ result, to: json }),
      (error) => {
        if (!wanted) return;
        setReply((last) => ({ ...(last.to === json && last), error: messageOf(error), to: json }));
        if (isUnavailable(error)) retry = setTimeout(() => setRound((last) => last + 1), RETRY_MS);
      },
    );
    return () => {
      wanted = false;
      clearTimeout(retry);
    };
  }, [client, online, method, json, round, version]);
  const stale = reply.to !== json;
  const refresh = useCallback(() => setRound((last) => last + 1), []);
  return { result: reply.result, error: stale ? undefined : reply.error, stale, refresh };
}
