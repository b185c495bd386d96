import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createConnection } from 'node:net';
import { ErrorCode, HubError, isLoopback, messageOf, withRetry } from '@acphub/protocol';
import { START_RETRY } from '@acphub/workers';
import { JetStreamApiError } from '@nats-io/jetstream';
import { connect, credsAuthenticator, type NatsConnection } from '@nats-io/transport-node';

export interface NatsOptions {
  /** One or more, separated by commas. The first may hold `user:password@` or `token@`. */
  url: string;
  /** Paths of files. */
  creds?: string;
  ca?: string;
  cert?: string;
  key?: string;
  replicas?: number;
}

const CONNECT_MS = 5000;
const OPEN_TO_ALL = 'Whoever can publish to it could run agents on every worker';

const mistake = (message: string) => new HubError(ErrorCode.invalidParams, message);

function parseUrls(text: string): URL[] {
  const urls = text.split(',').map((each) => (each.includes('://') ? each.trim() : `nats://${each.trim()}`));
  // The text may hold a password, so it is not repeated.
  if (!urls.every((url) => /^(nats|tls):/.test(url) && URL.canParse(url)))
    throw mistake('That is not a NATS URL. Give one such as nats://127.0.0.1:4222.');
  return urls.map((url) => new URL(url));
}

/** For a process that is about to replace a working one. It has no credentials yet, so it only opens a socket. */
export async function assertNatsListens(url: string): Promise<void> {
  const urls = parseUrls(url);
  async function knock({ hostname, port }: URL) {
    const socket = createConnection(Number(port || 4222), hostname.replace(/^\[|\]$/g, ''));
    await once(socket, 'connect', { signal: AbortSignal.timeout(CONNECT_MS) }).finally(() => socket.destroy());
  }
  await Promise.any(urls.map(knock)).catch(() => {
    throw new HubError(
      ErrorCode.unavailable,
      `NATS at ${urls.map(({ host }) => host)} cannot be reached. Try again once it is back.`,
    );
  });
}

export async function connectNats(
  { url, creds, ca, cert, key }: NatsOptions,
  role: string,
  name: string,
): Promise<NatsConnection> {
  const urls = parseUrls(url);
  const [user = '', pass = ''] = [urls[0]?.username, urls[0]?.password].map((part) => decodeURIComponent(part ?? ''));
  const hosts = urls.map(({ host }) => host);
  const authenticates = Boolean(user || creds || cert);
  const local = urls.every(({ hostname }) => isLoopback(hostname));
  if (!local && !authenticates) {
    throw mistake(
      `NATS at ${hosts} is beyond loopback, and there are no credentials for it. ${OPEN_TO_ALL}: give it users, and use --nats-creds or user:password@ in the URL.`,
    );
  }

  let connection: NatsConnection;
  try {
    connection = await connect({
      name: `acphub ${role} ${name}`,
      // So that permissions can keep one role from the other's replies.
      inboxPrefix: `_INBOX.${role}`,
      servers: hosts,
      ...(pass ? { user, pass } : user ? { token: user } : {}),
      ...(creds && { authenticator: credsAuthenticator(readFileSync(creds)) }),
      ...((ca || cert || urls.some(({ protocol }) => protocol === 'tls:')) && {
        tls: { caFile: ca, certFile: cert, keyFile: key },
      }),
      // A server on loopback may name peers that are not.
      ignoreClusterUpdates: !authenticates,
      maxReconnectAttempts: -1,
      ignoreAuthErrorAbort: true,
      reconnectTimeWait: 250,
      pingInterval: 3000,
      timeout: CONNECT_MS,
      noAsyncTraces: true,
    });
  } catch (error) {
    throw new HubError(
      ErrorCode.unavailable,
      `NATS at ${hosts} cannot be reached (${messageOf(error)}). Check that it runs, with -js, and the credentials.`,
    );
  }
  const { auth_required, tls_verify, jetstream } = connection.info ?? {};
  const refusal = !jetstream
    ? `NATS at ${hosts} runs without JetStream. Start it with -js.`
    : !local &&
      !auth_required &&
      !tls_verify &&
      `NATS at ${hosts} asks for no credentials. ${OPEN_TO_ALL}: give it users.`;
  if (!refusal) return connection;
  await connection.close();
  throw mistake(refusal);
}

export const hasApiCode = (error: unknown, code: number): boolean =>
  error instanceof JetStreamApiError && error.code === code;

/** A conditional write has failed because another came first. Newer servers use the second code if that one is in flight. */
export const isOvertaken = (error: unknown): boolean => hasApiCode(error, 10071) || hasApiCode(error, 10164);

/** Runs `work`, and turns any trouble with NATS into an error that says to try again. */
export async function overNats<Result>(work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof HubError) throw error;
    throw new HubError(
      ErrorCode.unavailable,
      `NATS is not available (${messageOf(error)}). Try again once it is back.`,
    );
  }
}

export const withStartRetries = <Result>(work: () => Promise<Result>): Promise<Result> =>
  withRetry(() => overNats(work), START_RETRY);

/** Whether text can be one token of a subject or a key, and so neither a wildcard nor a separator. */
export const isToken = (text: string): boolean => /^[\w-]{1,128}$/.test(text);
