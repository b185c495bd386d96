import { setTimeout as sleep } from 'node:timers/promises';
import {
  backgroundWork,
  type HubClient,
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

/** How long the result may be held up by asking about workers, since the hub itself may be what has gone silent. */
const ASKING_MS = 5000;
/** `setTimeout` takes a longer time for 1 ms. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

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

/** The session's worker, if that is away. Its journal cannot say so: only the hub knows. */
function awayWorker(client: HubClient, sessionId: string): Promise<string | undefined> {
  const asking = client.request('_acphub/state', { sessionId }).then(
    ({ summary }) => (summary.status === 'unreachable' ? summary.worker : undefined),
    () => undefined,
  );
  return Promise.race([asking, sleep(ASKING_MS, undefined, { ref: false })]);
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
    const about = (reference: string, text: string) => (references.length > 1 ? `${reference}: ${text}` : text);
    const errorAbout = (reference: string, error: Error) =>
      Object.assign(error, { message: about(reference, error.message) });

    const waits = watched.map(async (each) => {
      const { state, ended } = await each.session.view.until(
        ({ state, ended }) => ended || hasReached(state, options.for),
      );
      if (ended) throw errorAbout(each.reference, ended);
      each.reached = state;
    });
    const timeouts = options.timeout
      ? [sleep(Math.min(options.timeout * 1000, LONGEST_TIMER_MS), 'timed out' as const, { ref: false })]
      : [];
    const failure = await Promise.race<unknown>([...(options.any ? waits : [Promise.all(waits)]), ...timeouts]).then(
      (result) => (result === 'timed out' ? result : undefined),
      (error: Error) => error,
    );

    const results = await Promise.all(
      watched.map(async ({ reference, session: { id, view }, reached }) => {
        const state = reached ?? view.get().state;
        const away = await awayWorker(client, id);
        return { reference, id, state, reached, away, status: away ? 'unreachable' : statusOf(state) };
      }),
    );
    const ready = results.filter(({ reached }) => reached);
    for (const { reference, id, state, away, status } of ready) {
      if (options.json) printJson({ id, status, outcome: state.lastTurn?.outcome, asks: state.asks });
      else print(references.length > 1 ? `${status}\t${oneLine(reference)}` : status);
      const background = state.turn ? [] : backgroundWork(state);
      if (background.length > 0) warn(oneLine(about(reference, `Still running: ${background.join(', ')}`)));
      if (away) warn(oneLine(about(reference, `The worker ${away} is away. The session goes on when it is back.`)));
    }
    if (failure === 'timed out') {
      const late = results.filter(({ reached }) => !reached);
      const statuses = late.map(({ reference, status }) => about(reference, `the status is ${status}`));
      throw new CliError(ExitCode.timedOut, `Gave up waiting: ${statuses.join('; ')}.`);
    }
    if (failure) throw failure;
    for (const { reference, id, state } of ready)
      try {
        assertWentWell(state, id);
      } catch (error) {
        throw errorAbout(reference, error as Error);
      }
  });
