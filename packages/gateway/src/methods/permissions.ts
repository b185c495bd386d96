// The checks that a method's role does not settle, because they depend on what is sent or on whose it is.
import {
  type acp,
  atLeast,
  ErrorCode,
  HubError,
  heldPrompts,
  mayDelete,
  type Person,
  promptNotQueued,
} from '@acphub/protocol';
import type { CommandContext } from './command.ts';

/** A word after a slash, unless it is the start of a path. */
const SLASH_COMMAND = /^\s*\/([^\s/]+)(?:\s|$)/;

/** A contributor may send no slash command but /compact: commands change modes, and skills bring permissions of their own. */
export function assertMaySend(person: Person, content: acp.ContentBlock[]) {
  if (atLeast(person, 'approver')) return;
  for (const block of content) {
    const name = block.type === 'text' ? SLASH_COMMAND.exec(block.text)?.[1] : undefined;
    if (name === undefined || name === 'compact') continue;
    const message = `/${name} needs the role approver, because slash commands can widen what the agent may do. Say it in words instead.`;
    throw new HubError(ErrorCode.forbidden, message);
  }
}

export async function assertMayChange(
  { connection: { person }, feeds }: CommandContext,
  sessionId: string,
  promptId: string,
) {
  if (atLeast(person, 'approver')) return;
  const prompt = (await feeds.current(sessionId)).state.queue.find(({ id }) => id === promptId);
  if (!prompt) throw promptNotQueued();
  if (prompt.author.id === person.id) return;
  throw new HubError(
    ErrorCode.forbidden,
    `That prompt is ${prompt.author.name}'s. Only its author or an approver may change it.`,
  );
}

/** A contributor may release only their own held prompts, since another's may be one that they could not have sent. */
export async function assertMayRelease(context: CommandContext, sessionId: string) {
  for (const { id } of heldPrompts((await context.feeds.current(sessionId)).state))
    await assertMayChange(context, sessionId, id);
}

export async function assertMakerOrOwner({ directory, connection }: CommandContext, sessionId: string, verb: string) {
  const summary = await directory.get(sessionId);
  if (!summary || mayDelete(connection.person, summary)) return;
  throw new HubError(
    ErrorCode.forbidden,
    `${summary.createdBy?.name} made this session. Only they or the owner may ${verb} it.`,
  );
}
