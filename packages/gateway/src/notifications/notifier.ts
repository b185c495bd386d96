import { type Directory, type Log, messageOf, type SessionSummary, type Unsubscribe } from '@acphub/protocol';

const HEADLINES = { needs_action: 'needs you', finished: 'finished', failed: 'failed' };
/** How long someone who is attached has to answer a request, before those who are not are called. */
const ANSWER_MS = 30_000;
const OLD_NEWS_MS = 60_000;

/** Its text names the session and the occasion only: commands, output and errors may hold secrets. */
export interface Call {
  occasion: keyof typeof HEADLINES;
  summary: SessionSummary;
  text: string;
  url: string;
}

/** Gives the ways in which people can be called about a session now. */
export type Channels = (summary: SessionSummary) => Promise<((call: Call) => Promise<void>)[]>;

/** Calls people once for each request that nobody is there to answer or answers in time, and each turn that ends unseen. */
export function startNotifier(
  { directory, log, url }: { directory: Directory; log: Log; url: string },
  channelsFor: Channels,
): Unsubscribe {
  const startedAt = Date.now();
  /** By session: a timer for each open request that someone may be about to answer. */
  const deadlines = new Map<string, Map<string, NodeJS.Timeout>>();

  function watchDeadlines({ id, asks }: Pick<SessionSummary, 'id' | 'asks'>) {
    const before = deadlines.get(id) ?? new Map();
    const timerFor = (askId: string) => before.get(askId) ?? setTimeout(() => review(id, askId), ANSWER_MS).unref();
    const timers = new Map(asks.map((ask) => [ask.id, timerFor(ask.id)]));
    for (const [askId, timer] of before) if (!timers.has(askId)) clearTimeout(timer);
    if (timers.size > 0) deadlines.set(id, timers);
    else deadlines.delete(id);
  }

  async function consider(summary: SessionSummary | undefined, overdueAsk?: string) {
    if (!summary || summary.status === 'unreachable' || (summary.asks.length === 0 && !summary.lastTurn)) return;
    const { id, name, agent, asks, lastTurn, turnStartedAt, background } = summary;
    const channels = await channelsFor(summary);
    // A gateway that can call nobody must leave the claims to one that can.
    if (channels.length === 0) return;
    const watchers = await directory.presence(id);
    function call(occasion: Call['occasion'], more = '') {
      const text = `${agent} ${HEADLINES[occasion]}${more}: ${name}`;
      return Promise.all(
        channels.map((send) =>
          send({ occasion, summary: summary as SessionSummary, text, url: `${url}/sessions/${id}` }),
        ),
      );
    }

    const due = asks.filter((ask) => ask.id === overdueAsk || !watchers.some(({ answers }) => answers));
    const claims = await Promise.all(due.map((ask) => directory.claimNotification(id, `ask ${ask.id}`)));
    if (claims.includes(true)) await call('needs_action');

    if (!lastTurn || lastTurn.stopReason === 'cancelled' || summary.updatedAt < startedAt - OLD_NEWS_MS) return;
    // The last turn of a fork or an import is from before it was made.
    if ((turnStartedAt && !lastTurn.error) || summary.updatedAt === summary.createdAt) return;
    const first = await directory.claimNotification(id, `turn ${lastTurn.id}`);
    if (!first || watchers.some(({ looks }) => looks)) return;
    await call(lastTurn.error ? 'failed' : 'finished', background ? ', with work still running in the background' : '');
  }

  const failed = (error: unknown) => log.warn({ reason: messageOf(error) }, 'could not notify');
  const review = (id: string, overdueAsk?: string) =>
    directory
      .get(id)
      .then((summary) => consider(summary, overdueAsk))
      .catch(failed);

  const unwatch = directory.watch((change) => {
    if (change.type === 'session_removed') watchDeadlines({ id: change.id, asks: [] });
    else if (change.type === 'presence') void review(change.id);
    else if (change.type === 'session') {
      watchDeadlines(change.summary);
      consider(change.summary).catch(failed);
    }
  });
  return () => {
    unwatch();
    for (const id of [...deadlines.keys()]) watchDeadlines({ id, asks: [] });
  };
}
