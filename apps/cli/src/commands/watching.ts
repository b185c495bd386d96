import {
  backgroundWork,
  hasBackgroundWork,
  heldPrompts,
  initialState,
  nextPrompt,
  readEvents,
  reduce,
  type SessionEvent,
  type SessionState,
  statusOf,
  workOfSteps,
} from '@acphub/client';
import { type CommonOptions, warnWhenAway, withSession } from '../connect.ts';
import { CliError, ExitCode } from '../exit-codes.ts';
import { checklistLines } from '../terminal/checklist.ts';
import { LogPrinter } from '../terminal/log-printer.ts';
import { drained, oneLine, plain, print, printJson, warn } from '../terminal/output.ts';
import { heldAdvice } from '../terminal/queue.ts';
import { assertNoFailure } from '../terminal/run-turn.ts';

export const plan = (reference: string, options: CommonOptions) =>
  withSession(reference, options, async (session) => {
    const { state } = session.view.get();
    const { checklist, proposal } = state;
    const subagents = state.subagents.map(({ id, parent, title, status, checklist }) => ({
      id,
      parent,
      title,
      status,
      checklist,
    }));
    if (options.json)
      return printJson({ checklist, steps: workOfSteps(state), subagents, proposal: proposal?.content });
    const sections = [checklistLines(state).join('\n'), plain(proposal?.content ?? '').trimEnd()].filter(Boolean);
    if (sections.length > 0) print(sections.join('\n\n'));
    else warn('The session has no checklist and no proposed plan.');
  });

export const log = (reference: string, options: CommonOptions & { follow?: boolean }) =>
  withSession(reference, { ...options, patient: options.follow }, async (session, client) => {
    const printer = new LogPrinter();
    let [seq, state] = [0, initialState];
    const show = (event: SessionEvent) => {
      state = reduce(state, event);
      if (options.json) printJson({ seq: ++seq, ...event });
      else printer.show(event, state);
    };
    const meanwhile: SessionEvent[] = [];
    const stopGathering = session.onEvent((event) => meanwhile.push(event));
    for await (const { events } of readEvents(client, session.id, session.seq, false)) {
      events.forEach(show);
      await drained();
    }
    stopGathering();
    if (!options.follow) return printer.finish();
    warnWhenAway(client);
    printer.stream();
    meanwhile.forEach(show);
    session.onEvent(show);
    throw (await session.view.until(({ ended }) => ended)).ended;
  });

const isBetweenTurns = (state: SessionState) => !state.turn && !nextPrompt(state) && state.asks.length === 0;

export const wait = (
  reference: string,
  options: CommonOptions & { for: 'idle' | 'action' | 'any'; timeout?: number },
) =>
  withSession(reference, { ...options, patient: true, away: true }, async (session, client) => {
    warnWhenAway(client);
    const isHeld = (state: SessionState) =>
      isBetweenTurns(state) && state.heldByLatestTurn && heldPrompts(state).length > 0;
    const reached = (state: SessionState) =>
      isHeld(state) ||
      {
        idle: isBetweenTurns(state) && !hasBackgroundWork(state),
        action: state.asks.length > 0,
        any: isBetweenTurns(state) || state.asks.length > 0,
      }[options.for];
    const timedOut = new Promise<never>((_, reject) => {
      const giveUp = () =>
        reject(
          new CliError(ExitCode.timedOut, `Gave up waiting: the status is ${statusOf(session.view.get().state)}.`),
        );
      if (options.timeout) setTimeout(giveUp, Math.min(options.timeout * 1000, 2 ** 31 - 1)).unref();
    });
    const { state, ended } = await Promise.race([
      session.view.until(({ state, ended }) => ended || reached(state)),
      timedOut,
    ]);
    if (ended) throw ended;

    const outcome = state.lastTurn?.outcome;
    if (options.json) printJson({ id: session.id, status: statusOf(state), outcome, asks: state.asks });
    else print(statusOf(state));
    const background = state.turn ? [] : backgroundWork(state);
    if (background.length > 0) warn(oneLine(`Still running: ${background.join(', ')}`));
    if (isHeld(state))
      throw new CliError(
        ExitCode.held,
        `${outcome?.error?.message ?? 'The turn did not finish.'} ${heldAdvice(state, session.id)}`,
      );
    if (isBetweenTurns(state) && outcome) assertNoFailure(outcome);
  });
