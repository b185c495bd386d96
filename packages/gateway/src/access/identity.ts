import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import { isLoopback, type Person, TOKEN_SUBPROTOCOL } from '@acphub/protocol';
import type { Services } from '../services.ts';
import { hashToken } from './tokens.ts';

export interface Identity {
  person: Person;
  /** The invitation or owner's token that was shown. Revoking it ends the connection. */
  credential: string;
}

export function tokenIn({
  authorization,
  'sec-websocket-protocol': protocols,
}: IncomingHttpHeaders): string | undefined {
  const offered = protocols?.split(/\s*,\s*/).find((protocol) => protocol.startsWith(TOKEN_SUBPROTOCOL));
  return /^Bearer +(\S+)$/i.exec(authorization ?? '')?.[1] ?? offered?.slice(TOKEN_SUBPROTOCOL.length);
}

export async function identify(
  token: string | undefined,
  { owner, directory }: Services,
): Promise<Identity | undefined> {
  if (!token) return undefined;
  const hash = hashToken(token);
  const credential = owner.recognize(hash);
  if (credential) return { credential, person: { id: 'owner', name: owner.name, role: 'owner' } };
  const person = await directory.invitation(hash);
  return person && (person.expiresAt ?? 0) > Date.now() ? { credential: person.id, person } : undefined;
}

/** Whether the client runs on the hub's machine. A proxy there connects from loopback too, but says whom it serves. */
export function isOnThisMachine({ socket, headers }: IncomingMessage): boolean {
  const peer = socket.remoteAddress?.replace(/^::ffff:/, '') ?? '';
  const direct = isLoopback(peer)
    ? isLoopback(headers.host?.replace(/:\d+$/, '') ?? '')
    : socket.remoteAddress === socket.localAddress;
  return direct && !headers['x-forwarded-for'] && !headers.forwarded;
}

/**
 * Why a request comes from a web page that is not ours, if it does. A foreign name in `Host` is DNS rebinding, which
 * an IP address cannot be; a foreign `Origin` is another site's script.
 */
export function whyForeign(
  { host = '', origin }: IncomingHttpHeaders,
  hubUrl: URL,
  listenHost: string,
): string | undefined {
  const name = URL.canParse(`http://${host}`) ? new URL(`http://${host}`).hostname : '';
  if (!['localhost', hubUrl.hostname, listenHost].includes(name) && !isIP(name.replace(/^\[|\]$/g, ''))) {
    return 'This hub does not go by the name in the Host header. Start it with --public-url if it should.';
  }
  if (origin === undefined || [`http://${host}`, `https://${host}`, hubUrl.origin].includes(origin)) return undefined;
  return 'Pages from other sites may not use this hub. Open its own dashboard instead.';
}
