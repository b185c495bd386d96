import { ErrorCode, HubError, isBusy, type SessionSummary, type Unsubscribe, withRetry } from '@acphub/protocol';
import type { Services } from '../services.ts';

export interface Webhook {
  url: string;
  format: 'json' | 'ntfy' | 'slack';
  headers: Record<string, string>;
}

const HEADLINES = { needs_action: 'needs you', finished: 'finished', failed: 'failed' };
type Occasion = keyof typeof HEADLINES;

const RETRY = { waitMs: [1000, 10_000], background: true };
const TIMEOUT_MS = 10_000;
const OLD_NEWS_MS = 60_000;

/** Names the session and the occasion only: commands, output and errors may hold secrets. */
function requestFor(
  { format, headers }: Webhook,
  event: Occasion,
  { id, name, agent }: SessionSummary,
  hubUrl: string,
): RequestInit {
  const url = `${hubUrl}/sessions/${id}`;
  const text = `${agent} ${HEADLINES[event]}: ${name}`;
  if (format === 'ntfy') {
    return {
      body: text,
      headers: { title: 'acphub', click: url, priority: event === 'finished' ? 'default' : 'high', ...headers },
    };
  }
  const escaped = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  const body =
    format === 'slack'
      ? { text: `${escaped}\n${url}`, mrkdwn: false }
      : { event, text, url, session: { id, name, agent } };
  return { body: JSON.stringify(body), headers: { 'content-type': 'application/json', ...headers } };
}

/** Calls the webhook, once, when a session needs action, finishes or fails while nobody is looking at it. */
export function startNotifier({ directory, log, url }: Services, webhook: () => Webhook | undefined): Unsubscribe {
  const startedAt = Date.now();

  /** Throws only if another try could help. */
  async function post(target: Webhook, event: Occasion, summary: SessionSummary) {
    const request = {
      ...requestFor(target, event, summary, url),
      method: 'POST',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    };
    const outcome = await fetch(target.url, { ...request, redirect: 'manual' }).then(
      async (response) => (await response.body?.cancel()) ?? response.status,
      (error) => String(error.cause?.code ?? error.name),
    );
    if (typeof outcome === 'number' && outcome < 300) return;
    // The URL is a secret of its own, so it stays out of the log.
    log.warn({ session: summary.id, outcome }, 'the webhook failed');
    // After a time-out it may have been delivered all the same.
    if (outcome === 'TimeoutError' || (typeof outcome === 'number' && outcome < 500 && outcome !== 429)) return;
    throw new HubError(ErrorCode.unavailable, `The webhook failed (${outcome}).`);
  }

  const deliver = (...notice: Parameters<typeof post>) => withRetry(() => post(...notice), RETRY).catch(() => {});

  async function consider(summary: SessionSummary | undefined) {
    if (!summary) return;
    const { id, asks, lastTurn, status } = summary;
    // A gateway that has no webhook must leave the claims to one that has.
    const target = (asks.length > 0 || lastTurn) && status !== 'unreachable' ? webhook() : undefined;
    if (!target) return;
    const unwatched = (await directory.presence(id)).length === 0;

    // An ask stays unclaimed while someone is looking, so that it is announced if they leave without answering.
    const claims = unwatched
      ? await Promise.all(asks.map((ask) => directory.claimNotification(id, `ask ${ask.id}`)))
      : [];
    if (claims.includes(true)) await deliver(target, 'needs_action', summary);

    if (!lastTurn || lastTurn.stopReason === 'cancelled' || summary.updatedAt < startedAt - OLD_NEWS_MS) return;
    if (isBusy(status) && !lastTurn.error) return;
    const first = await directory.claimNotification(id, `turn ${lastTurn.id}`);
    if (first && unwatched) await deliver(target, lastTurn.error ? 'failed' : 'finished', summary);
  }

  return directory.watch((change) => {
    const summary =
      change.type === 'session'
        ? Promise.resolve(change.summary)
        : change.type === 'presence' && directory.get(change.id);
    if (summary) summary.then(consider).catch((error) => log.warn({ reason: error.name }, 'could not notify'));
  });
}
