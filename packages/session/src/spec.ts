import { type Journal, type NewSession, type SessionIdentity, sessionNotFound } from '@acphub/protocol';

/** All that is needed to start a session's agent. It holds secrets, so it is an attachment and never an event. */
export type SessionSpec = SessionIdentity & Pick<NewSession, 'additionalDirectories' | 'mcpServers' | 'wireLog'>;

const NAME = 'spec';

export const writeSpec = (journal: Journal, spec: SessionSpec) =>
  journal.append(spec.id, { events: [], attachments: new Map([[NAME, JSON.stringify(spec)]]) }, 0);

export async function readSpec(journal: Journal, id: string): Promise<SessionSpec> {
  const json = await journal.attachment(id, NAME);
  if (json === undefined) throw sessionNotFound(id);
  return JSON.parse(json);
}
