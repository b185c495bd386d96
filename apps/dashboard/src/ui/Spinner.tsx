import { createContext, use } from 'react';

/** Whether work can be seen to go on. It cannot over a lost link, or while the agent waits for a person. */
export const Moving = createContext(true);

/** Marks something that has begun and not ended. It turns only while that is known to be progressing. */
export function Spinner() {
  return <span className={use(Moving) ? 'spinner turning' : 'spinner'} aria-hidden />;
}
