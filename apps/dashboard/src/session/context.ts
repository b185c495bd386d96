import type { Session, SessionState } from '@acphub/client';
import { createContext } from 'react';
import { useProvided } from '../hub/context.ts';

export const SessionContext = createContext<Session | undefined>(undefined);
/** The state has its own context, so that rows which need only the session do not render again when it changes. */
export const StateContext = createContext<SessionState | undefined>(undefined);

export const useSession = (): Session => useProvided(SessionContext);
export const useSessionState = (): SessionState => useProvided(StateContext);
