import { type Journal, type NewSession, type SessionIdentity, sessionNotFound } from '@acphub/protocol';
import type { StoredEnv } from './runtime/environments.ts';

/** All that is needed to start a session's agent. It holds secrets, so it is an attachment and never an event. */
export interface SessionSpec
  extends SessionIdentity,
    Pick<NewSession, 'additionalDirectories' | 'mcpServers' | 'wireLog'> {
  /** Present if a local command or editor made the session. */
  env?: StoredEnv;
  /** An editor made it, so nobody has said yet that the project's own hooks may run. */
  needsTrust?: boolean;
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
