import { initialState, readEvents, reduce, type SessionEvent, workOfSteps } from '@acphub/client';
import { type CommonOptions, warnWhenAway, withSession } from '../connect.ts';
import { checklistLines } from '../terminal/checklist.ts';
import { LogPrinter } from '../terminal/log-printer.ts';
import { drained, plain, print, printJson, warn } from '../terminal/output.ts';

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
