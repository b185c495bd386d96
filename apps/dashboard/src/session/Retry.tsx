import { limitText, mayRetry, type SessionSummary } from '@acphub/client';
import { moment } from '../format.ts';
import { useHub } from '../hub/context.ts';
import { useAction } from '../hub/use-action.ts';
import { useSession, useSessionState } from './context.ts';
import { mayRelease } from './may-release.ts';

/** The ways to go on after a turn that failed. */
export function Retry({ summary }: { summary?: SessionSummary }) {
  const { person } = useHub();
  const session = useSession();
  const state = useSessionState();
  const { run, blocked } = useAction();
  const setupFailed = state.setup === 'failed' && !state.turn;
  if (state.archived || !(mayRetry(state) || setupFailed) || !mayRelease(person, state)) return null;
  const limit = summary && limitText(summary, moment);
  const button = (label: string, work: () => Promise<unknown>) => (
    <button key={label} type="button" className="button" disabled={blocked} onClick={() => run(work)}>
      {label}
    </button>
  );
  return (
    <section className="actions" aria-label="Going on">
      {limit && <small>{limit}</small>}
      {state.retry && button('Do not go on', () => session.stop())}
      {limit && !state.retry && button('Continue then', () => session.retry({ atReset: true }))}
      {button(mayRetry(state) ? 'Retry' : 'Retry the setup', () => session.retry())}
    </section>
  );
}
