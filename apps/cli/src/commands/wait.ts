import {
  backgroundWork,
  hasBackgroundWork,
  heldPrompts,
  nextPrompt,
  type Session,
  type SessionState,
  statusOf,
} from '@acphub/client';
import { type CommonOptions, resolveSession, warnWhenAway, withClient } from '../connect.ts';
import { CliError, ExitCode } from '../exit-codes.ts';
import { oneLine, print, printJson, warn } from '../terminal/output.ts';
import { heldAdvice } from '../terminal/queue.ts';
import { assertNoFailure } from '../terminal/run-turn.ts';

interface WaitOptions extends CommonOptions {
  for: 'idle' | 'action' | 'any';
  any?: boolean;
  timeout?: number;
}

interface Watched {
  reference: string;
  session: Session;
  /** Its state when the wait for it ended. */
  reached?: SessionState;
}

const isBetweenTurns = (state: SessionState) => !state.turn && !nextPrompt(state) && state.asks.length === 0;
const isHeld = (state: SessionState) =>
  isBetweenTurns(state) && state.heldByLatestTurn && heldPrompts(state).length > 0;

const hasReached = (state: SessionState, wanted: WaitOptions['for']) =>
  isHeld(state) ||
  {
    idle: isBetweenTurns(state) && !hasBackgroundWork(state),
    action: state.asks.length > 0,
    any: isBetweenTurns(state) || state.asks.length > 0,
  }[wanted];

function assertWentWell(state: SessionState, sessionId: string): void {
  const outcome = state.lastTurn?.outcome;
  if (isHeld(state))
    throw new CliError(
      ExitCode.held,
      `${outcome?.error?.message ?? 'The turn did not finish.'} ${heldAdvice(state, sessionId)}`,
    );
  if (isBetweenTurns(state) && outcome) assertNoFailure(outcome);
}

export const wait = (references: string[], options: WaitOptions) =>
  withClient({ ...options, patient: true, away: true }, async (client) => {
    warnWhenAway(client);
    const watched: Watched[] = [];
    for (const reference of references) {
      const id = await resolveSession(client, reference);
      if (!watched.some(({ session }) => session.id === id))
        watched.push({ reference, session: await client.open(id, { bytes: 1 }) });
    }
    const about = ({ reference }: Watched, text: string) => (references.length > 1 ? `${reference}: ${text}` : text);

    const waits = watched.map(async (each) => {
      const { state, ended } = await each.session.view.until(
        ({ state, ended }) => ended || hasReached(state, options.for),
      );
      if (ended) throw Object.assign(ended, { message: about(each, ended.message) });
      each.reached = state;
    });
    const timedOut = new Promise<never>((_, reject) => {
      const statusText = (each: Watched) => about(each, `the status is ${statusOf(each.session.view.get().state)}`);
      const giveUp = () =>
        reject(
          new CliError(
            ExitCode.timedOut,
            `Gave up waiting: ${watched
              .filter(({ reached }) => !reached)
              .map(statusText)
              .join('; ')}.`,
          ),
        );
      if (options.timeout) setTimeout(giveUp, Math.min(options.timeout * 1000, 2 ** 31 - 1)).unref();
    });
    const failure = await Promise.race([...(options.any ? waits : [Promise.all(waits)]), timedOut]).then(
      () => undefined,
      (error) => error,
    );

    const ready = watched.flatMap((each) => (each.reached ? { ...each, state: each.reached } : []));
    for (const each of ready) {
      const { session, state, reference } = each;
      if (options.json)
        printJson({ id: session.id, status: statusOf(state), outcome: state.lastTurn?.outcome, asks: state.asks });
      else print(references.length > 1 ? `${statusOf(state)}\t${oneLine(reference)}` : statusOf(state));
      const background = state.turn ? [] : backgroundWork(state);
      if (background.length > 0) warn(oneLine(about(each, `Still running: ${background.join(', ')}`)));
    }
    if (failure) throw failure;
    for (const each of ready)
      try {
        assertWentWell(each.state, each.session.id);
      } catch (error) {
        throw Object.assign(error as CliError, { message: about(each, (error as CliError).message) });
      }
  });
