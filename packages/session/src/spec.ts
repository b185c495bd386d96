import { stat } from 'node:fs/promises';
import {
  DELETED_SPEC,
  ErrorCode,
  type HostJournal,
  HubError,
  hasCode,
  type NewSession,
  type Placement,
  readPlacement,
  SPEC,
  sessionElsewhere,
  sessionNotFound,
} from '@acphub/protocol';
import type { HostEdges } from './edges.ts';
import type { StoredEnv } from './runtime/environments.ts';

/** All that is needed to start a session's agent. It holds secrets, so it is an attachment and never an event. */
export interface SessionSpec extends Placement, Pick<NewSession, 'additionalDirectories' | 'mcpServers'> {
  /** Present if a local command or editor made the session. */
  env?: StoredEnv;
  /** While its worktree is freed: a snapshot of all of it, and whether that differs from its last commit. */
  shelved?: { snapshot?: string; uncommitted: boolean };
}

export async function assertFolder(path: string): Promise<void> {
  if ((await stat(path).catch(() => undefined))?.isDirectory()) return;
  throw new HubError(ErrorCode.invalidParams, `${path} is not a folder. Give the path of one that exists.`);
}

export const writeSpec = (journal: HostJournal, spec: SessionSpec) =>
  journal.append(spec.id, { events: [], attachments: specAttachment(spec) }, 0);

export const specAttachment = (spec: SessionSpec) => new Map([[SPEC, JSON.stringify(spec)]]);

/** Fails unless the session is this host's. */
export async function readSpec({ journal, worker }: HostEdges, id: string): Promise<SessionSpec> {
  const spec = await readPlacement(journal, id);
  if (!spec) throw sessionNotFound(id);
  if (spec.worker !== worker) throw sessionElsewhere();
  return spec as SessionSpec;
}

/** The settings of a session of this worker's that was deleted while the worker was away. */
export async function readDeletedSpec({ journal, worker }: HostEdges, id: string): Promise<SessionSpec | undefined> {
  const json = await journal.attachment(id, DELETED_SPEC);
  const placement: Placement | undefined = json && JSON.parse(json);
  return placement && placement.worker === worker
    ? { ...placement, additionalDirectories: [], mcpServers: [] }
    : undefined;
}

export async function whoseIs(edges: HostEdges, id: string): Promise<'ours' | 'elsewhere' | 'deleted'> {
  try {
    await readSpec(edges, id);
    return 'ours';
  } catch (error) {
    if (hasCode(error, ErrorCode.elsewhere)) return 'elsewhere';
    if (hasCode(error, ErrorCode.notFound)) return 'deleted';
    throw error;
  }
}

/** The folder of this machine that git knows the session's project by. */
export const projectOf = ({ cwd, worktree }: Pick<SessionSpec, 'cwd' | 'worktree'>): string =>
  worktree?.away?.mirror ?? worktree?.project ?? cwd;
