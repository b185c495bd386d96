import { connect, ErrorCode, HubClient, Observable, type Person, ROLES } from '@acphub/client';
import { forgetDraftsOfDeletedSessions } from '../drafts/deleted-sessions.ts';
import { forgetDrafts, keepDraftsAs } from '../drafts/drafts.ts';
import { stopNotifications } from '../shell/notifications.ts';
import { recall, remember } from '../storage.ts';

const HEARTBEAT_MS = 4000;
const LINKS_KEPT = 50;

interface Saved extends Partial<Pick<Person, 'id' | 'role' | 'sessionId'>> {
  token: string;
  reach: number;
}

/** The page's one connection, or why there is none. */
export const account = new Observable<{ client?: HubClient; refusal?: string; redeeming?: boolean }>({});

/** Ranks a token by its role, with every token for the whole hub above those for one session. */
const reachOf = ({ role, sessionId }: Person) => ROLES.indexOf(role) + (sessionId === undefined ? ROLES.length : 0);

const savedLinks = () => recall<Saved[]>('links') ?? [];

/** Each tab keeps its own token, and the browser the widest: trying out a share link does not sign the owner out. */
function keep(token: string, person: Person) {
  const saved = { token, reach: reachOf(person), id: person.id, role: person.role, sessionId: person.sessionId };
  if (saved.reach >= (recall<Saved>('token')?.reach ?? 0)) remember('token', saved);
  if (person.sessionId)
    remember('links', [...savedLinks().filter((link) => link.token !== token), saved].slice(-LINKS_KEPT));
  remember('scope', person.sessionId, 'sessionStorage');
}

function forget(token: string | undefined) {
  remember('token', undefined, 'sessionStorage');
  if (recall<Saved>('token')?.token === token) remember('token', undefined);
  remember(
    'links',
    savedLinks().filter((link) => link.token !== token),
  );
}

/** This tab's token if it reaches the session in the address, and else the browser's strongest that does. */
function tokenFromBefore(): string | undefined {
  const wanted = /^\/sessions\/([^/]+)/.exec(location.pathname)?.[1];
  const reaches = (sessionId?: string) => !wanted || !sessionId || sessionId === wanted;
  const signedOutSince = (recall<number>('signedOut') ?? 0) > (recall<number>('signedIn', 'sessionStorage') ?? 0);
  const own = signedOutSince ? undefined : recall<string>('token', 'sessionStorage');
  if (own && reaches(recall('scope', 'sessionStorage'))) return own;
  const widest = recall<Saved>('token');
  const fitting = [...(widest ? [widest] : []), ...(wanted ? savedLinks() : [])].filter(({ sessionId }) =>
    reaches(sessionId),
  );
  const strength = ({ reach }: Saved) => reach % ROLES.length;
  return (fitting.sort((a, b) => strength(b) - strength(a))[0] ?? widest)?.token ?? own;
}

export const tokenIn = (link: string): string | undefined => /#token=([^&\s]*)/.exec(link)?.[1];

export function signIn(token: string): void {
  account.get().client?.close();
  remember('token', token, 'sessionStorage');
  remember('signedIn', Date.now(), 'sessionStorage');
  const client = new HubClient({ url: location.origin, token, heartbeatMs: HEARTBEAT_MS, alert: true });
  client.setAway(document.hidden);
  forgetDraftsOfDeletedSessions(client);
  client.status.subscribe(({ state, person, error }) => {
    if (state === 'open' && person) {
      keep(token, person);
      keepDraftsAs(person);
    }
    if (error?.code !== ErrorCode.forbidden) return;
    // A link may have ended while no page was open, as it does when its session is deleted.
    const saved = [recall<Saved>('token'), ...savedLinks()].find((link) => link?.token === token);
    const { id, role } = person ?? saved ?? {};
    forget(token);
    keepDraftsAs(undefined);
    if (id && role && role !== 'owner') void forgetDrafts('', { id, role });
    account.set({ refusal: error.message });
  });
  account.set({ client });
}

function leave() {
  keepDraftsAs(undefined);
  account.get().client?.close();
  remember('token', undefined, 'sessionStorage');
  account.set({});
}

/** Signs this browser out: every tab, with its drafts and its notifications. */
export async function signOut(): Promise<void> {
  const { client } = account.get();
  for (const key of ['token', 'links']) remember(key, undefined);
  remember('signedOut', Date.now());
  keepDraftsAs(undefined);
  void forgetDrafts();
  if (client) await stopNotifications(client).catch(reportError);
  leave();
}

async function isOwners(token: string): Promise<boolean> {
  const client = await connect({ url: location.origin, token }).catch(() => undefined);
  client?.close();
  return client?.status.get().person?.role === 'owner';
}

/** `acphub` opens the page with a code that is good once. It is exchanged for a token, unless this browser has the owner's already. */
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
  const token = linked ?? tokenFromBefore();
  if (token) signIn(token);
}

addEventListener('storage', ({ key, newValue }) => {
  if (key !== 'acphub.signedOut' || !newValue) return;
  leave();
  // This tab may have written a draft before it heard, or hold one that storage refused.
  if (!recall('token')) void forgetDrafts();
});
addEventListener('online', () => account.get().client?.reconnect());
document.addEventListener('visibilitychange', () => {
  const { client } = account.get();
  client?.setAway(document.hidden);
  if (!document.hidden) client?.reconnect();
});
