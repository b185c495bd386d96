// The hub's journal and directory as a linked worker may use them: for its own sessions, and for nothing else.
import {
  type Commit,
  type Directory,
  ErrorCode,
  endOf,
  type HostDirectory,
  HubError,
  hasCode,
  type Journal,
  KeyedQueue,
  machineOf,
  type Placement,
  Recent,
  readHistory,
  readPlacement,
  SPEC,
  sameJson,
  sessionElsewhere,
  sessionNotFound,
  withRetry,
} from '@acphub/protocol';
import { z } from 'zod';
import type { GatewayTransport } from '../transport.ts';

const VOUCHER = 'hub/';
const MAX_READ_BYTES = 4 * 2 ** 20;
const ALL = Number.MAX_SAFE_INTEGER;

// SQLite would end a text at a NUL, and take it for another.
const name = z.string().regex(/^[^\0]*$/);
const seq = z.int().min(0);
const bytes = seq.transform((wanted) => Math.min(wanted, MAX_READ_BYTES));
const isEvent = (event: unknown) => typeof (event as { type?: unknown } | null)?.type === 'string';
const commit = z.object({
  events: z.custom<Commit['events']>((events) => Array.isArray(events) && events.every(isEvent)),
  attachments: z.array(z.tuple([name, z.string()])).transform((pairs) => new Map(pairs)),
  checkpoint: z.custom<Commit['checkpoint']>().optional(),
});
/** What every list of sessions relies on. */
const summary = z.looseObject({
  id: name,
  ...{ name: z.string(), agent: z.string(), cwd: z.string(), status: z.string() },
  ...{ createdAt: z.int(), updatedAt: z.int(), queued: z.int(), listed: z.boolean() },
  asks: z.array(z.object({ id: z.string(), title: z.string() })),
  realProject: z.string().optional(),
  worktree: z.looseObject({ project: z.string(), branch: z.string() }).optional(),
});
const query = z.object({
  ...{ cwd: name.optional(), matching: name.optional(), limit: seq },
  ...{ unlisted: z.boolean().optional(), archived: z.boolean().optional() },
  after: z.object({ updatedAt: z.int(), id: name }).optional(),
});

const forbidden = (what: string) => new HubError(ErrorCode.forbidden, `A worker may not ${what}.`);

type Served = (worker: string, args: unknown) => Promise<unknown>;

const taking =
  <Args extends unknown[]>(shape: z.ZodType<Args>, run: (worker: string, ...args: Args) => Promise<unknown>): Served =>
  async (worker, args) => {
    const parsed = shape.safeParse(args);
    if (!parsed.success) throw new HubError(ErrorCode.invalidParams, z.prettifyError(parsed.error));
    return run(worker, ...parsed.data);
  };

export function ownSessions(journal: Journal, directory: Directory) {
  const queues = new KeyedQueue();
  /** A cache. A session changes hands only when its owner writes its spec, and its entry is dropped then. */
  const owners = new Recent<string>(10_000);
  directory.watch((change) => change.type === 'session_removed' && owners.delete(change.id));

  /** The summary counts too, so that a session which has lost its history is never taken for nobody's. */
  async function ownerOf(id: string): Promise<string | undefined> {
    const stored = (await readPlacement(journal, id)) ?? (await directory.get(id));
    return stored && machineOf(stored);
  }

  /** Runs `work` unless the session is another's, and tells it whether there is such a session. */
  const own = <Result>(worker: string, id: string, work: (exists: boolean) => Promise<Result>) =>
    queues.run(id, async () => {
      const owner = owners.get(id) ?? (await ownerOf(id));
      if (owner !== undefined && owner !== worker) throw sessionElsewhere();
      if (owner) owners.set(id, owner);
      return work(owner !== undefined);
    });

  const list = async (worker: string, wanted: Parameters<Directory['list']>[0]) =>
    (await directory.list({ ...wanted, limit: ALL })).filter((each) => each.worker === worker).slice(0, wanted.limit);

  /** Landing and moving back write to a session's origin, so a worker may name only one that it was given. */
  async function mayClaim(worker: string, { id, origin }: Placement): Promise<boolean> {
    if (!origin || origin.worker === worker) return true;
    for (const each of [{ id }, ...(await list(worker, { unlisted: true, limit: ALL }))])
      if (sameJson((await readPlacement(journal, each.id))?.origin, origin) && (await ownerOf(each.id)) === worker)
        return true;
    return false;
  }

  async function assertMayWrite(worker: string, id: string, { attachments }: Commit, exists: boolean) {
    if ([...(attachments?.keys() ?? [])].some((key) => key.startsWith(VOUCHER)))
      throw forbidden("write the hub's notes");
    const json = attachments?.get(SPEC);
    if (!exists && !(json && z.uuid().safeParse(id).success)) throw sessionNotFound(id);
    if (json === undefined) return;
    owners.delete(id);
    if (json && json === (await journal.attachment(id, VOUCHER + SPEC))) return;
    const spec: Placement = JSON.parse(json);
    if (spec.id !== id || spec.worker !== worker) throw forbidden('give a session away');
    if (!(await mayClaim(worker, spec))) throw forbidden("name another machine's repository");
  }

  /** Whether a commit that is sent again was stored the first time, and only its reply was lost. */
  async function isStored(id: string, { events }: Commit, after: number): Promise<boolean> {
    const stored = [];
    for await (const slice of readHistory(journal, id, after, after + events.length + 1)) stored.push(slice.events);
    return events.length > 0 && sameJson(stored.flat(), events);
  }

  const calls: Record<
    `journal/${Exclude<keyof Journal, 'id' | 'follow'>}` | `directory/${keyof HostDirectory}`,
    Served
  > = {
    'journal/append': taking(z.tuple([name, commit, seq, z.boolean()]), (worker, id, made, after, again) =>
      own(worker, id, async (exists) => {
        await assertMayWrite(worker, id, made, exists);
        return again && (await isStored(id, made, after)) ? 0 : journal.append(id, made, after);
      }),
    ),
    'journal/read': taking(z.tuple([name, seq, bytes]), (worker, id, ...rest) =>
      own(worker, id, () => journal.read(id, ...rest)),
    ),
    'journal/readBack': taking(z.tuple([name, seq, bytes]), (worker, id, ...rest) =>
      own(worker, id, () => journal.readBack(id, ...rest)),
    ),
    'journal/checkpoint': taking(z.tuple([name, seq]), (worker, id, at) =>
      own(worker, id, () => journal.checkpoint(id, at)),
    ),
    'journal/attachment': taking(z.tuple([name, name]), (worker, id, key) =>
      own(worker, id, () => journal.attachment(id, key)),
    ),
    'journal/remove': taking(z.tuple([name]), (worker, id) => own(worker, id, () => journal.remove(id))),
    'directory/put': taking(z.tuple([summary]), (worker, given) =>
      own(worker, given.id, (exists) =>
        exists ? directory.put({ ...given, worker } as never) : Promise.reject(sessionNotFound(given.id)),
      ),
    ),
    'directory/get': taking(z.tuple([name]), (worker, id) => own(worker, id, () => directory.get(id))),
    'directory/list': taking(z.tuple([query]), list),
    'directory/remove': taking(z.tuple([name]), (worker, id) =>
      own(worker, id, async (exists) => (exists ? directory.remove(id) : undefined)),
    ),
    'directory/markUnsettled': taking(z.tuple([name, z.boolean()]), (worker, id, unsettled) =>
      own(worker, id, () => directory.markUnsettled(id, unsettled)),
    ),
    'directory/unsettled': async (worker) => {
      const ids = await directory.unsettled();
      const owned = await Promise.all(ids.map(ownerOf));
      return ids.filter((_, index) => owned[index] === worker);
    },
  };

  const vouchers: GatewayTransport['vouchers'] = {
    read: (id, key) => journal.attachment(id, VOUCHER + key),
    write(id, key, text) {
      // With no events this leaves the session's position alone, so its writer does not notice.
      const write = async () => {
        if (!(await journal.attachment(id, SPEC))) return;
        const head = endOf(await journal.readBack(id, ALL, 1));
        await journal.append(id, { events: [], attachments: new Map([[VOUCHER + key, text]]) }, head);
      };
      return withRetry(write, { waitMs: 0, retries: (error) => hasCode(error, ErrorCode.conflict) });
    },
  };

  return {
    vouchers,
    async serve(worker: string, method: string, args: unknown): Promise<unknown> {
      if (!Object.hasOwn(calls, method)) throw forbidden(`call ${method.slice(0, 100)}`);
      return calls[method as keyof typeof calls](worker, args);
    },
  };
}
