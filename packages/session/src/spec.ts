import { stat } from 'node:fs/promises';
import {
  ErrorCode,
  HubError,
  type Journal,
  type NewSession,
  type SessionIdentity,
  sessionNotFound,
} from '@acphub/protocol';
import type { StoredEnv } from './runtime/environments.ts';

/** All that is needed to start a session's agent. It holds secrets, so it is an attachment and never an event. */
export interface SessionSpec
  extends SessionIdentity,
    Pick<NewSession, 'additionalDirectories' | 'mcpServers' | 'wireLog'> {
  /** Present if a local command or editor made the session. */
  env?: StoredEnv;
  /** An editor made it, so nobody has said yet that the project's own hooks may run. */
  needsTrust?: boolean;
  /** While its worktree is freed: a snapshot of all of it, and whether that differs from its last commit. */
  shelved?: { snapshot?: string; uncommitted: boolean };
}

export async function assertFolder(path: string): Promise<void> {
  if ((await stat(path).catch(() => undefined))?.isDirectory()) return;
  throw new HubError(ErrorCode.invalidParams, `${path} is not a folder. Give the path of one that exists.`);
}

const NAME = 'spec';

export const writeSpec = (journal: Journal, spec: SessionSpec) =>
  journal.append(spec.id, { events: [], attachments: specAttachment(spec) }, 0);

export const specAttachment = (spec: SessionSpec) => new Map([[NAME, JSON.stringify(spec)]]);

export async function readSpec(journal: Journal, id: string): Promise<SessionSpec> {
  const json = await journal.attachment(id, NAME);
  if (json === undefined) throw sessionNotFound(id);
  return JSON.parse(json);
}
