import type { Acknowledgement, Command } from '@acphub/protocol';
import type { Method } from '@acphub/protocol/methods';
import type { Context } from './define.ts';

type Unsigned<Each> = Each extends unknown ? Omit<Each, 'by'> : never;

export type CommandContext = Omit<Context<Method>, 'respond'>;

/** Runs a command in the caller's name. Its effects reach the caller before this resolves. */
export async function command(
  { connection, host, release }: CommandContext,
  sessionId: string,
  unsigned: Unsigned<Command>,
): Promise<Acknowledgement> {
  const acknowledged = host.command(sessionId, {
    ...unsigned,
    by: connection.author,
    callerEnv: connection.caller.env,
  });
  release();
  const acknowledgement = await acknowledged;
  await connection.caughtUp(sessionId, acknowledgement.seq);
  return acknowledgement;
}
