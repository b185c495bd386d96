import {
  hasBackgroundWork,
  initialState,
  readEvents,
  reduce,
  type SessionEvent,
  type SessionState,
  statusOf,
} from '@acphub/client';
import { type CommonOptions, warnWhenAway, withSession } from '../connect.ts';
import { CliError, ExitCode } from '../exit-codes.ts';
import { checklistLines } from '../terminal/checklist.ts';
import { LogPrinter } from '../terminal/log-printer.ts';
import { drained, plain, print, printJson, warn } from '../terminal/output.ts';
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
    if (options.json) return printJson({ checklist, subagents, proposal: proposal?.content });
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

const isIdle = (state: SessionState) =>
  !state.turn && state.queue.length + state.asks.length === 0 && !hasBackgroundWork(state);

export const wait = (
  reference: string,
  options: CommonOptions & { for: 'idle' | 'action' | 'any'; timeout?: number },
) =>
  withSession(reference, { ...options, patient: true, away: true }, async (session, client) => {
    warnWhenAway(client);
    const reached = (state: SessionState) =>
      (options.for !== 'action' && isIdle(state)) || (options.for !== 'idle' && state.asks.length > 0);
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
    if (isIdle(state) && outcome) assertNoFailure(outcome);
  });
