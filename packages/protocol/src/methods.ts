import type * as acp from '@agentclientprotocol/sdk/unstable';
import { z } from 'zod';
import { conforms } from './acp-schema.ts';
import type { Receipt } from './commands.ts';
import type { DiskUse } from './disk-use.ts';
import type { WorkerInfo } from './machines.ts';
import { isSshUrl, isWorkerName, type Progress } from './machines.ts';
import type { Invitation, Person } from './people.ts';
import type { AgentInfo, Conversations, Removal, Slice } from './seams.ts';
import type { SearchPage } from './search.ts';
import type { SessionState } from './state.ts';
import type { SessionSummary } from './summary.ts';
import type { CallUpdate } from './tool-calls.ts';
import type { Entry } from './transcript.ts';
import type { FolderListing, WorkResult } from './work.ts';

const MAX_PAGE_BYTES = 4 * 1024 * 1024;

const NO_NUL = [/^[^\0]*$/, 'expected no NUL'] as const;

// SQLite would cut an id short at a NUL, and so could mistake it for another id.
const id = z
  .string()
  .min(1)
  .max(256)
  .regex(...NO_NUL);
const session = z.object({ sessionId: id });
const queuedPrompt = session.extend({ promptId: id });
const folder = z.string().regex(/^\/[^\0]*$/, 'expected an absolute path');
/** A folder as a person types it. `~` is expanded by the machine that has the folder. */
const typedFolder = z.string().regex(/^(~|~?\/[^\0]*)$/, 'expected an absolute path, or one that starts with ~/');
const pageBytes = z
  .int()
  .min(1)
  .max(MAX_PAGE_BYTES)
  .default(32 * 1024);
const personName = z
  .string()
  .trim()
  .min(1, 'expected a name that is more than white space')
  .max(64)
  .regex(/^\P{Cc}*$/u, 'expected no control characters');
const base64url = (length: number) =>
  z.string().regex(new RegExp(`^[\\w-]{${length}}=*$`), 'expected a key in base64url');
const position = z.object({ journal: id, seq: z.int().min(0) });
const meta = <Shape extends z.ZodRawShape>(shape: Shape) => z.object({ acphub: z.object(shape).nullish() }).nullish();

const content = z
  .array(z.custom<acp.ContentBlock>((block) => conforms('ContentBlock', block), 'expected an ACP content block'))
  .min(1, 'expected at least one content block')
  .refine(
    (blocks) => blocks.some((block) => block.type !== 'text' || block.text.trim()),
    'expected more than white space',
  );
const mcpServer = z.custom<acp.McpServer>((server) => conforms('McpServer', server), 'expected an ACP MCP server');
const list = <Item extends z.ZodType>(item: Item) =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
const equipment = { additionalDirectories: list(folder), mcpServers: list(mcpServer) };
const env = z.record(z.string().regex(/^[^\0=]+$/), z.string().regex(...NO_NUL));
const delivery = { key: id.optional(), steer: z.boolean().optional() };

const title = z.string().trim().min(1);
const ordinal = z.int().min(1);
const snapshot = z.string().regex(/^[0-9a-f]{16}\.[0-9a-f]{40,64}$/, "expected a snapshot's id");
const range = z.object({ from: snapshot, to: snapshot });
const line = z
  .string()
  .max(4096)
  .regex(...NO_NUL);

const workerName = z.string().refine(isWorkerName, 'expected letters, digits, - and _');
const labels = z.record(z.string(), z.string());

export const formValues = z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.array(z.string())]));

/** The parameters of every method that the hub serves. Fields that the hub has no use for are ignored. */
export const methodParams = {
  initialize: z.object({
    protocolVersion: z.int().min(0),
    clientCapabilities: z.record(z.string(), z.unknown()).nullish(),
    clientInfo: z.unknown().optional(),
    _meta: meta({
      clientId: id.optional(),
      agent: id.optional(),
      env: env.optional(),
      attended: z.boolean().optional(),
    }),
  }),
  authenticate: z.object({ methodId: id }),
  'session/new': z.object({
    cwd: typedFolder,
    ...equipment,
    _meta: meta({
      agent: id.optional(),
      name: title.optional(),
      worktree: z.boolean().optional(),
      base: id.optional(),
      branch: id.optional(),
      wireLog: z.boolean().optional(),
      worker: id.optional(),
      labels: labels.optional(),
      inPlace: z.boolean().optional(),
    }),
  }),
  'session/fork': session.extend({ _meta: meta({ at: ordinal.optional(), name: title.optional() }) }),
  'session/load': session.extend(equipment),
  'session/resume': session.extend({ ...equipment, _meta: meta({ after: position.optional() }) }),
  'session/list': z.object({ cwd: typedFolder.nullish(), cursor: z.string().nullish() }),
  'session/delete': session,
  'session/prompt': session.extend({ prompt: content, _meta: meta(delivery) }),
  'session/cancel': session,
  'session/set_mode': session.extend({ modeId: id }),
  'session/set_config_option': session.extend({ configId: id, value: z.union([z.string(), z.boolean()]) }),
  'session/set_title': session.extend({ title }),

  '_acphub/ping': z.object({}),
  '_acphub/away': z.object({ away: z.boolean(), answers: z.boolean().optional() }),
  '_acphub/agents': z.object({}),
  '_acphub/sessions': z.object({
    watch: z.boolean().optional(),
    archived: z.boolean().optional(),
    unlisted: z.boolean().optional(),
    matching: z.string().min(1).optional(),
    cwd: typedFolder.optional(),
    limit: z.int().min(1).max(10_000).default(1000),
  }),
  '_acphub/attach': session.extend({ after: position.optional(), bytes: pageBytes }),
  '_acphub/detach': session,
  '_acphub/state': session,
  '_acphub/page': session.extend({ through: z.int().min(1), bytes: pageBytes }),
  '_acphub/tool_call': session.extend({ toolCallId: z.string(), sub: z.string().optional() }),
  '_acphub/receipt': session.extend({ key: id }),
  '_acphub/send': session.extend({
    prompt: content,
    ...delivery,
    afterTurn: id.optional(),
    approvesPlan: z.boolean().optional(),
  }),
  '_acphub/queue/edit': queuedPrompt.extend({ prompt: content }),
  '_acphub/queue/move': queuedPrompt.extend({ index: z.int().min(0) }),
  '_acphub/queue/withdraw': queuedPrompt,
  '_acphub/queue/resume': session,
  '_acphub/cancel': session,
  '_acphub/retry': session.extend({ atReset: z.boolean().optional() }),
  '_acphub/sleep': session,
  '_acphub/set_env': session,
  '_acphub/answer': session.extend({
    askId: id,
    answer: z.discriminatedUnion('action', [
      z.object({
        action: z.literal('select'),
        optionId: z.string(),
        message: z.string().trim().min(1, 'expected more than white space').max(100_000).optional(),
      }),
      z.object({ action: z.literal('accept'), content: formValues }),
      z.object({ action: z.literal('decline') }),
    ]),
  }),
  '_acphub/turns': session,
  '_acphub/changes': session.extend({ turn: ordinal.optional(), step: ordinal.optional(), range: range.optional() }),
  '_acphub/changes/file': session.extend({ range, path: line }),
  '_acphub/changes/patch': session.extend({ range, offset: z.int().min(0).default(0) }),
  '_acphub/undo': session.extend({
    turn: ordinal.optional(),
    redo: z.boolean().optional(),
    preview: z.boolean().optional(),
    confirm: id.optional(),
  }),
  '_acphub/land': session.extend({
    how: z.enum(['merge', 'squash', 'push']).default('merge'),
    message: z
      .string()
      .trim()
      .min(1)
      .max(100_000)
      .regex(...NO_NUL)
      .optional(),
    into: id.optional(),
    handOver: z.boolean().optional(),
    all: z.boolean().optional(),
  }),
  '_acphub/archive': session.extend({ archived: z.boolean().default(true) }),
  '_acphub/relocate': session.extend({ cwd: typedFolder }),
  '_acphub/files': session.extend({ query: line }),
  '_acphub/folders': z.object({
    path: line.regex(/^(\/|~$|~\/)/, 'expected an absolute path').optional(),
    worker: id.optional(),
  }),
  '_acphub/invitations/create': z.object({
    sessionId: id.optional(),
    name: personName,
    role: z.enum(['viewer', 'contributor', 'approver']),
    expiresInSeconds: z
      .int()
      .min(1)
      .max(10 * 365 * 86_400)
      .default(7 * 86_400),
  }),
  '_acphub/push/key': z.object({}),
  '_acphub/push/subscribe': z.object({
    endpoint: z.url().max(2000),
    keys: z.object({ p256dh: base64url(87), auth: base64url(22) }),
  }),
  '_acphub/push/unsubscribe': z.object({ endpoint: z.string() }),
  '_acphub/tokens/create': z.object({ name: personName }),
  '_acphub/invitations/list': z.object({}),
  '_acphub/invitations/revoke': z.object({ id }),
  '_acphub/search': z.object({
    query: z.string().max(1000),
    sessionId: id.optional(),
    all: z.boolean().optional(),
    cursor: z.string().optional(),
    limit: z.int().min(1).max(500).default(30),
  }),
  '_acphub/export': session.extend({
    after: z.int().min(0),
    through: z.int().min(0).optional(),
    whole: z.boolean().default(true),
  }),
  '_acphub/imports/list': z.object({ worker: id.optional() }),
  '_acphub/imports/adopt': z.object({
    agent: id.optional(),
    nativeId: id,
    worker: id.optional(),
    name: title.optional(),
  }),
  '_acphub/workers': z.object({}),
  '_acphub/workers/drain': z.object({ name: id, draining: z.boolean().default(true) }),
  '_acphub/workers/invite': z.object({
    name: workerName,
    expiresInSeconds: z
      .int()
      .min(1)
      .max(30 * 86_400)
      .default(3600),
  }),
  '_acphub/workers/add': z.object({
    name: workerName,
    ssh: z.string().refine(isSshUrl, 'expected ssh://[USER@]HOST[:PORT]'),
    labels: labels.optional(),
    folders: z.array(line).optional(),
    capacity: ordinal.optional(),
  }),
  '_acphub/workers/remove': z.object({ name: id }),
  '_acphub/move': session.extend({ to: id.optional(), wait: z.boolean().default(true) }),
  '_acphub/move/cancel': session,
  '_acphub/processes': z.object({}),
  '_acphub/disk': z.object({}),
  '_acphub/stop': z.object({ wait: z.boolean().optional() }),
};

export type Method = keyof typeof methodParams;
export type ParamsOf<M extends Method> = z.input<(typeof methodParams)[M]>;
export type ParsedParamsOf<M extends Method> = z.output<(typeof methodParams)[M]>;

export type Position = z.output<typeof position>;

/** A summary, with the names of the people who are attached. */
export type OverviewEntry = SessionSummary & { attached: string[] };

export interface Page {
  entries: Entry[];
  /** Pass this as `through` for the page before. Zero at the start of the session. */
  earlier: number;
}

export interface Attached {
  position: Position;
  /** Present unless the client's own position was honoured, in which case what it missed follows as events. */
  snapshot?: Page & { state: SessionState };
}

type Nothing = Record<string, never>;

interface Results {
  initialize: acp.InitializeResponse & {
    _meta: {
      acphub: { person: Person; client: string; url: string; version: string; journal: string; notice?: string };
    };
  };
  'session/new': acp.NewSessionResponse;
  'session/load': acp.LoadSessionResponse;
  'session/resume': acp.ResumeSessionResponse;
  'session/list': acp.ListSessionsResponse;
  'session/prompt': acp.PromptResponse;
  'session/set_config_option': acp.SetSessionConfigOptionResponse;
  'session/set_title': acp.SetSessionTitleResponse;
  '_acphub/agents': { agents: AgentInfo[] };
  '_acphub/sessions': { sessions: OverviewEntry[] };
  '_acphub/attach': Attached;
  '_acphub/state': { summary: SessionSummary; state: SessionState; seq: number };
  '_acphub/search': SearchPage;
  '_acphub/export': Slice;
  '_acphub/imports/list': Conversations;
  '_acphub/imports/adopt': { sessionId: string };
  '_acphub/processes': { pid: number; keeperPid: number; stopping: boolean };
  '_acphub/disk': DiskUse;
  '_acphub/workers': { workers: WorkerInfo[] };
  '_acphub/workers/invite': { url: string; expiresAt: number };
  '_acphub/workers/remove': { sessions: number; wasAway: boolean };
  '_acphub/move': { to: string };
  'session/fork': acp.ForkSessionResponse;
  'session/delete': { _meta: { acphub: Removal } };
  '_acphub/page': Page;
  '_acphub/turns': WorkResult<'turns'>;
  '_acphub/changes': WorkResult<'changes'>;
  '_acphub/changes/file': WorkResult<'fileDiff'>;
  '_acphub/changes/patch': WorkResult<'patch'>;
  '_acphub/undo': WorkResult<'undo'>;
  '_acphub/land': WorkResult<'land'>;
  '_acphub/archive': WorkResult<'archive'>;
  '_acphub/relocate': WorkResult<'relocate'>;
  '_acphub/files': WorkResult<'files'>;
  '_acphub/folders': FolderListing;
  '_acphub/tool_call': { toolCall: CallUpdate };
  '_acphub/push/key': { publicKey: string };
  '_acphub/cancel': { unrecorded?: boolean };
  '_acphub/retry': { started: boolean };
  '_acphub/receipt': { received: boolean };
  '_acphub/send': Receipt & { promptId: string };
  '_acphub/invitations/create': { invitation: Invitation; url: string; token: string };
  '_acphub/tokens/create': { invitation: Invitation; token: string };
  '_acphub/invitations/list': { invitations: Invitation[] };
}

export type ResultOf<M extends Method> = M extends keyof Results ? Results[M] : Nothing;

/** What the hub sends beyond ACP, and only to clients that asked for it. */
export interface Notifications {
  '_acphub/events': Slice & { sessionId: string };
  '_acphub/sessions/changed': { sessions: OverviewEntry[]; removed: string[] };
  /** A problem that cannot be an event, because the journal or the session's worker is what has failed. */
  '_acphub/warning': { sessionId: string; title: string; description: string };
  /** For a request of this client's that sends files to another machine. */
  '_acphub/progress': Progress;
  '_acphub/detached': { sessionId: string; reason: string };
}
