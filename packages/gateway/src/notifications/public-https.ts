// Any guest chooses where their pushes go. That must not be a way to reach the hub's own network.
import { lookup } from 'node:dns';
import { request } from 'node:https';
import { BlockList, isIP, type LookupFunction } from 'node:net';

const notPublic = () => Object.assign(new Error('the address is not public'), { code: 'NOT_PUBLIC' });

function listOf(family: 'ipv4' | 'ipv6', subnets: string): BlockList {
  const list = new BlockList();
  for (const [address = '', bits] of subnets.split(' ').map((subnet) => subnet.split('/')))
    list.addSubnet(address, Number(bits), family);
  return list;
}

/** From IANA's registries of special-purpose addresses. */
const SPECIAL_4 = listOf(
  'ipv4',
  '0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3',
);
const GLOBAL_6 = listOf('ipv6', '2000::/3');
const SPECIAL_6 = listOf('ipv6', '2001::/23 2001:db8::/32 2002::/16 3fff::/20');

export const isPublicAddress = (address: string): boolean =>
  isIP(address) === 4
    ? !SPECIAL_4.check(address)
    : GLOBAL_6.check(address, 'ipv6') && !SPECIAL_6.check(address, 'ipv6');

/** As far as the URL itself shows. Its name is checked again when it is resolved. */
export function isPublicHttps(endpoint: string): boolean {
  const { protocol, hostname, username, password } = new URL(endpoint);
  const host = hostname.replace(/^\[|\]$|\.$/g, '');
  if (protocol !== 'https:' || username || password) return false;
  return isIP(host) ? isPublicAddress(host) : host.includes('.') && !/\.(localhost|local|internal)$/.test(host);
}

/** The connection uses the very addresses that were checked, so a name cannot change its answer in between. */
export const publicLookup: LookupFunction = (hostname, options, done) =>
  lookup(hostname, { ...options, all: true }, (error, addresses) => {
    const [first] = addresses ?? [];
    if (error || !first) done(error, []);
    else if (!addresses.every(({ address }) => isPublicAddress(address))) done(notPublic(), []);
    else done(null, options.all ? addresses : first.address, first.family);
  });

export interface Post {
  endpoint: string;
  headers: Record<string, string | number>;
  body?: Buffer | null;
}

/** Resolves to the status. Follows no redirect. */
export const postPublicly = ({ endpoint, headers, body }: Post, signal: AbortSignal): Promise<number> =>
  new Promise((resolve, reject) => {
    if (!isPublicHttps(endpoint)) throw notPublic();
    const options = { method: 'POST', headers, lookup: publicLookup, signal };
    request(endpoint, options, (response) => resolve(response.destroy().statusCode ?? 0))
      .on('error', reject)
      .end(body);
  });
