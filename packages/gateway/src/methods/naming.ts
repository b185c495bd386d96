import { ErrorCode, givenName, HubError } from '@acphub/protocol';
import type { Connection } from '../transport/client-connection.ts';

/** Runs `give` unless another session has the name, since sessions that share one can be addressed by neither. */
export function withFreeName<Result>(
  { services: { directory }, person }: Connection,
  { name: wanted, sessionId }: { name?: string; sessionId?: string },
  give: () => Promise<Result>,
): Promise<Result> {
  if (wanted === undefined) return give();
  const name = givenName(wanted);
  return directory.withName(name, async () => {
    const matches = await directory.list({ matching: name, limit: Number.MAX_SAFE_INTEGER });
    const holder = matches.find((session) => session.name === name && session.id !== sessionId);
    if (!holder) return give();
    // A guest of one session is told nothing of the other.
    if (person.sessionId) throw new HubError(ErrorCode.conflict, `The name "${name}" is taken. Choose another name.`);
    throw new HubError(
      ErrorCode.conflict,
      `The ${holder.archived ? 'archived ' : ''}session ${holder.id.slice(0, 8)} is named "${name}". Choose another name, or rename or remove that session.`,
    );
  });
}
