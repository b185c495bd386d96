import { type Directory, type Log, messageOf, type SessionSummary, type Unsubscribe } from '@acphub/protocol';

/** How long someone who is attached has to answer a request, before those who are not are notified. */
const ANSWER_MS = 30_000;
/** A turn that ended longer than this before the gateway started is not notified. */
const OLD_NEWS_MS = 60_000;

/** What happened to a turn, by its stop reason. The other reasons are limits and refusals, which stop it early. */
const ENDINGS: Record<string, string> = { end_turn: 'finished', failed: 'failed', interrupted: 'was interrupted' };

/** Its text names the session and the occasion only: commands, output and errors may hold secrets. */
export interface Notification {
  /** Webhooks send this as their `event`. An interrupted turn is among the `failed`, since programs rely on that. */
  occasion: 'needs_action' | 'finished' | 'failed';
  summary: SessionSummary;
  text: string;
  url: string;
}

/** A way to reach people: the webhook, or Web Push. */
export type Channel = (notification: Notification) => Promise<void>;

/** Notifies once of each request that nobody is there to answer or answers in time, and each turn that ends unseen. */
export function startNotifier(
  { directory, log, url }: { directory: Directory; log: Log; url: string },
  currentChannels: () => Promise<Channel[]>,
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
    const channels = await currentChannels();
    // Only one gateway gets each claim below, so one that has no channel must leave them to one that has.
    if (channels.length === 0) return;
    const watchers = await directory.presence(id);
    const notify = (occasion: Notification['occasion'], what: string) => {
      const notification = { occasion, summary, text: `${agent} ${what}: ${name}`, url: `${url}/sessions/${id}` };
      return Promise.all(channels.map((send) => send(notification)));
    };

    const due = asks.filter((ask) => ask.id === overdueAsk || !watchers.some(({ answers }) => answers));
    const claims = await Promise.all(due.map((ask) => directory.claimNotification(id, `ask ${ask.id}`)));
    if (claims.includes(true)) await notify('needs_action', 'needs you');

    if (!lastTurn || lastTurn.stopReason === 'cancelled' || summary.updatedAt < startedAt - OLD_NEWS_MS) return;
    // The next turn has begun, so the work is not finished.
    if (turnStartedAt && !lastTurn.error) return;
    // The last turn of a fork or an import is from before it was made.
    if (summary.updatedAt === summary.createdAt) return;
    const first = await directory.claimNotification(id, `turn ${lastTurn.id}`);
    if (!first || watchers.some(({ looks }) => looks)) return;
    const ending = ENDINGS[lastTurn.stopReason] ?? 'stopped early';
    const rest = background ? ', with work still running in the background' : '';
    await notify(lastTurn.error ? 'failed' : 'finished', ending + rest);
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
