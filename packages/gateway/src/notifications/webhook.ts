import { ErrorCode, HubError, type Log, withRetry } from '@acphub/protocol';
import type { Call } from './notifier.ts';

export interface Webhook {
  url: string;
  format: 'json' | 'ntfy' | 'slack';
  headers: Record<string, string>;
}

const RETRY = { waitMs: [1000, 10_000], background: true };
const TIMEOUT_MS = 10_000;

/** A header holds Latin-1 at most. ntfy, like mail, reads the rest in the form of RFC 2047. */
const headerValue = (text: string) =>
  /^[ -~]*$/.test(text) ? text : `=?UTF-8?B?${Buffer.from(text).toString('base64')}?=`;

function requestFor({ format, headers: configured }: Webhook, { occasion, text, url, summary }: Call): RequestInit {
  const { id, name, agent } = summary;
  const headers = new Headers(
    format === 'ntfy'
      ? { title: 'acphub', click: url, priority: occasion === 'finished' ? 'default' : 'high' }
      : { 'content-type': 'application/json' },
  );
  for (const [name, value] of Object.entries(configured)) headers.set(name, headerValue(value));
  if (format === 'ntfy') return { body: text, headers };
  const escaped = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  const body =
    format === 'slack'
      ? { text: `${escaped}\n${url}`, mrkdwn: false }
      : { event: occasion, text, url, session: { id, name, agent } };
  return { body: JSON.stringify(body), headers };
}

/** Throws only if another try could help. */
async function post(target: Webhook, call: Call, log: Log) {
  const request = { ...requestFor(target, call), method: 'POST', signal: AbortSignal.timeout(TIMEOUT_MS) };
  const outcome = await fetch(target.url, { ...request, redirect: 'manual' }).then(
    async (response) => (await response.body?.cancel()) ?? response.status,
    (error) => String(error.cause?.code ?? error.name),
  );
  if (typeof outcome === 'number' && outcome < 300) return;
  // The URL is a secret of its own, so it stays out of the log.
  log.warn({ session: call.summary.id, outcome }, 'the webhook failed');
  // After a time-out it may have been delivered all the same.
  if (outcome === 'TimeoutError' || (typeof outcome === 'number' && outcome < 500 && outcome !== 429)) return;
  throw new HubError(ErrorCode.unavailable, `The webhook failed (${outcome}).`);
}

export const callWebhook = (target: Webhook, call: Call, log: Log): Promise<void> =>
  withRetry(() => post(target, call, log), RETRY).catch(() => {});
