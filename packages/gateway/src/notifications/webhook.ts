import type { Log } from '@acphub/protocol';
import type { Notification } from './notifier.ts';
import { postWithRetry } from './post-with-retry.ts';

export interface Webhook {
  url: string;
  format: 'json' | 'ntfy' | 'slack';
  headers: Record<string, string>;
}

/** A header holds Latin-1 at most. ntfy, like mail, reads the rest in the form of RFC 2047. */
const headerValue = (text: string) =>
  /^[ -~]*$/.test(text) ? text : `=?UTF-8?B?${Buffer.from(text).toString('base64')}?=`;

function requestFor(
  { format, headers: configured }: Webhook,
  { occasion, text, url, summary }: Notification,
): RequestInit {
  const { id, name, agent } = summary;
  const headers = new Headers(
    format === 'ntfy'
      ? { title: 'acphub', click: url, priority: occasion === 'finished' ? 'default' : 'high' }
      : { 'content-type': 'application/json' },
  );
  for (const [name, value] of Object.entries(configured)) headers.set(name, headerValue(value));
  if (format === 'ntfy') return { body: text, headers };
  const escaped = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  const stopReason = occasion === 'needs_action' ? undefined : summary.lastTurn?.stopReason;
  const body =
    format === 'slack'
      ? { text: `${escaped}\n${url}`, mrkdwn: false }
      : { event: occasion, stopReason, text, url, session: { id, name, agent } };
  return { body: JSON.stringify(body), headers };
}

export async function callWebhook(target: Webhook, notification: Notification, log: Log): Promise<void> {
  async function post(signal: AbortSignal) {
    const response = await fetch(target.url, {
      ...requestFor(target, notification),
      method: 'POST',
      redirect: 'manual',
      signal,
    });
    await response.body?.cancel();
    return response.status;
  }
  await postWithRetry(post, { log, session: notification.summary.id, failure: 'the webhook failed' });
}
