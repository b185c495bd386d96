import type { HubClient, Method, Observable, ParamsOf, Person, ResultOf } from '@acphub/client';
import { isUnavailable, messageOf } from '@acphub/client';
import { type Context, createContext, use, useCallback, useEffect, useState, useSyncExternalStore } from 'react';

interface Hub {
  client: HubClient;
  person: Person;
  online: boolean;
}

export const HubContext = createContext<Hub | undefined>(undefined);

export function useProvided<Value>(context: Context<Value | undefined>): Value {
  const value = use(context);
  if (value === undefined) throw new Error('A component is outside the provider that it needs.');
  return value;
}

export const useHub = (): Hub => useProvided(HubContext);

export const useObservable = <Value>({ subscribe, get }: Observable<Value>): Value =>
  useSyncExternalStore(subscribe, get);

export const useSessions = () => useObservable(useHub().client.overview());

/** For a worker that is away. */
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
