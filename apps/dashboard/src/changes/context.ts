import type { TurnWork } from '@acphub/client';
import { createContext } from 'react';
import { useProvided } from '../hub/context.ts';

interface WorkView {
  turns: TurnWork[];
  openUndo(turn: TurnWork): void;
  /** Absent unless this person can land this session. */
  openLanding?(): void;
}

export const WorkContext = createContext<WorkView | undefined>(undefined);

export const useWork = (): WorkView => useProvided(WorkContext);
