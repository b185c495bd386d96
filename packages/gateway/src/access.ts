import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { isIP } from 'node:net';
import { type Directory, type Person, TOKEN_SUBPROTOCOL } from '@acphub/protocol';

export const newToken = (): string => randomBytes(32).toString('base64url');

export const hashToken = (token: string): string => createHash('sha256').update(token).digest('hex');

export interface Owner {
  name: string;
  token: string;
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
  owner: Owner,
  directory: Directory,
): Promise<Person | undefined> {
  if (!token) return undefined;
  const hash = hashToken(token);
  if (timingSafeEqual(Buffer.from(hash), Buffer.from(hashToken(owner.token))))
    return { id: 'owner', name: owner.name, role: 'owner' };
  const invitation = await directory.invitation(hash);
  return invitation && invitation.expiresAt > Date.now() ? invitation : undefined;
}

/**
 * Why a request comes from a web page that is not ours, if it does. A foreign name in `Host` is DNS rebinding, which
 * an IP address cannot be; a foreign `Origin` is another site's script.
 */
export function foreignness(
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
