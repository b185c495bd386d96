import type { Session, SessionState } from '@acphub/client';
import { createContext } from 'react';
import { useProvided } from '../hub/context.ts';

export const SessionContext = createContext<Session | undefined>(undefined);
/** Apart from the session, because it changes and most rows have no need to hear of that. */
export const StateContext = createContext<SessionState | undefined>(undefined);

export const useSession = (): Session => useProvided(SessionContext);
export const useSessionState = (): SessionState => useProvided(StateContext);
