import { connect, ErrorCode, HubClient, Observable, type Person, ROLES } from '@acphub/client';
import { forgetDrafts, recall, remember } from '../storage.ts';

const HEARTBEAT_MS = 4000;

interface Saved {
  token: string;
  reach: number;
}

/** The page's one connection, or why there is none. */
export const account = new Observable<{ client?: HubClient; refusal?: string; redeeming?: boolean }>({});

const reachOf = ({ role, sessionId }: Person) => ROLES.indexOf(role) + (sessionId === undefined ? ROLES.length : 0);

/** Each tab keeps its own token, and the browser the widest: trying out a share link does not sign the owner out. */
function keep(token: string, person: Person) {
  const reach = reachOf(person);
  if (reach >= (recall<Saved>('token')?.reach ?? 0)) remember('token', { token, reach });
}

function forget(token: string | undefined) {
  remember('token', undefined, 'sessionStorage');
  if (recall<Saved>('token')?.token === token) remember('token', undefined);
}

export const tokenIn = (link: string): string | undefined => /#token=([^&\s]*)/.exec(link)?.[1];

export function signIn(token: string): void {
  account.get().client?.close();
  remember('token', token, 'sessionStorage');
  const client = new HubClient({ url: location.origin, token, heartbeatMs: HEARTBEAT_MS });
  client.setAway(document.hidden);
  client.status.subscribe(({ state, person, error }) => {
    if (state === 'open' && person) keep(token, person);
    if (error?.code !== ErrorCode.forbidden) return;
    forget(token);
    account.set({ refusal: error.message });
  });
  account.set({ client });
}

export function signOut(): void {
  account.get().client?.close();
  forget(recall('token', 'sessionStorage'));
  forgetDrafts();
  account.set({});
}

async function isOwners(token: string): Promise<boolean> {
  const client = await connect({ url: location.origin, token }).catch(() => undefined);
  client?.close();
  return client?.status.get().person?.role === 'owner';
}

/** `acphub` opens the page with a code that is good once. It buys a token, unless this browser has the owner's already. */
async function redeem(code: string): Promise<void> {
  account.get().client?.close();
  account.set({ redeeming: true });
  const saved = recall<Saved>('token')?.token;
  const client = await connect({ url: location.origin, token: code }).catch(() => undefined);
  const issued =
    saved && (await isOwners(saved))
      ? undefined
      : await client?.request('_acphub/tokens/create', { name: 'browser' }).catch(() => undefined);
  client?.close();
  const token = issued?.token ?? saved;
  if (token) signIn(token);
  else account.set({ refusal: 'That sign-in works once, and for a minute. Run acphub again.' });
}

/** Takes a link's token or code out of the address bar and the history, or else uses the token from last time. */
export function signInFromAddress(): void {
  const linked = tokenIn(location.hash);
  const code = /^#code=(.+)/.exec(location.hash)?.[1];
  if (linked !== undefined || code) history.replaceState(null, '', location.pathname + location.search);
  else if (account.get().client) return;
  if (code) return void redeem(code);
  const token = linked ?? recall<string>('token', 'sessionStorage') ?? recall<Saved>('token')?.token;
  if (token) signIn(token);
}

addEventListener('online', () => account.get().client?.reconnect());
document.addEventListener('visibilitychange', () => {
  const { client } = account.get();
  client?.setAway(document.hidden);
  if (!document.hidden) client?.reconnect();
});
