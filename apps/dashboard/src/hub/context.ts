import type { HubClient, Observable, Person } from '@acphub/client';
import { type Context, createContext, use, useSyncExternalStore } from 'react';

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
