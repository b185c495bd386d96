import { type Ask, ErrorCode, hasCode, messageOf, plainAnswer, type Session } from '@acphub/client';
import { askPerson } from './ask-person.ts';
import { titleAndReason } from './asks.ts';
import { oneLine, warn } from './output.ts';

export type AskPolicy = 'ask' | 'reject' | 'allow' | 'wait';

async function decide(session: Session, ask: Ask, policy: AskPolicy | undefined, signal: AbortSignal) {
  const title = oneLine(titleAndReason(ask));
  const given = policy === 'ask' && (await askPerson(ask, signal));
  if (given) return session.answer(ask.id, given);
  if (policy === 'wait') return warn(`Waiting for an answer from another client: ${title}`);

  const allowed = policy === 'allow' ? plainAnswer(ask, 'allow') : undefined;
  const answer = allowed ?? plainAnswer(ask, 'reject');
  const why = policy ? '' : ' There is no terminal to ask at; use --on-ask allow or --on-ask wait.';
  warn(allowed ? `Allowed: ${title}` : `Rejected: ${title}.${why}`);
  // If the agent offers no one-time rejection, the turn is stopped: any other choice would set a lasting rule.
  return answer ? session.answer(ask.id, answer) : session.stop();
}

/** Deals with the session's asks one at a time, while `applies` is true. Returns a function that stops doing so. */
export function handleAsks(session: Session, chosen: AskPolicy | undefined, applies: () => boolean): () => void {
  const policy = chosen ?? (process.stderr.isTTY ? 'ask' : undefined);
  let current: { id: string; settled: AbortController } | undefined;

  const review = () => {
    const { asks } = session.view.get().state;
    if (asks.some(({ id }) => id === current?.id)) return;
    current?.settled.abort();
    const [ask] = applies() ? asks : [];
    current = ask && { id: ask.id, settled: new AbortController() };
    if (!ask || !current) return;
    decide(session, ask, policy, current.settled.signal).catch((error) => {
      if (error.name === 'AbortError' || hasCode(error, ErrorCode.conflict)) return;
      warn(`The request is still open: ${oneLine(messageOf(error))}`);
    });
  };
  const unsubscribe = session.view.subscribe(review);
  review();
  return () => {
    unsubscribe();
    current?.settled.abort();
  };
}

export const answersByItself = (chosen: AskPolicy | undefined): boolean =>
  chosen ? chosen === 'allow' || chosen === 'reject' : !process.stderr.isTTY;
