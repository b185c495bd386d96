// Finding the conversations that agents have had outside the hub.
import { existsSync } from 'node:fs';
import { historyOf, isInstalled, type Profile } from '@acphub/agents';
import { type Adoption, type Conversation, type Conversations, ErrorCode, HubError, messageOf } from '@acphub/protocol';
import type { SessionEdges } from '../edges.ts';

const ALL = Number.MAX_SAFE_INTEGER;
const LISTED = 200;

async function listAll(
  { keeper }: SessionEdges,
  profiles: Profile[],
  wanted: (nativeId: string) => boolean,
  limit: number,
): Promise<Conversations> {
  const problems: string[] = [];
  const lists = profiles.filter(isInstalled).map(async (profile): Promise<Conversation[]> => {
    const found = await historyOf(profile)
      ?.list(profile, keeper.hubLineage, wanted, limit)
      .catch((error) => void problems.push(`${profile.name}'s conversations are not listed. ${messageOf(error)}`));
    return (found ?? []).map((each) => ({
      ...each,
      agent: profile.name,
      folderGone: !existsSync(each.cwd) || undefined,
    }));
  });
  // Two profiles of one agent see the same conversations.
  const seen = new Set<string>();
  const distinct = (await Promise.all(lists))
    .flat()
    .filter(({ nativeId }) => !seen.has(nativeId) && seen.add(nativeId));
  return { conversations: distinct.sort((a, b) => b.updatedAt - a.updatedAt).slice(0, limit), problems };
}

/** The latest that no session has or has had. */
export async function listConversations(edges: SessionEdges, profiles: Profile[]): Promise<Conversations> {
  const current = new Set((await edges.directory.list({ limit: ALL })).map(({ conversationId }) => conversationId));
  return listAll(edges, profiles, (id) => !current.has(id) && !edges.marks.has('conversation', id), LISTED);
}

export async function findConversation(
  edges: SessionEdges,
  profiles: Profile[],
  { agent, nativeId }: Adoption,
): Promise<Conversation> {
  const twin = (await edges.directory.list({ limit: ALL })).find(({ conversationId }) => conversationId === nativeId);
  if (twin)
    throw new HubError(ErrorCode.conflict, `That conversation is already the session ${twin.id}. Use that one.`);
  const candidates = profiles.filter(({ name }) => name === (agent ?? name));
  const {
    conversations: [found],
    problems,
  } = await listAll(edges, candidates, (id) => id === nativeId, 1);
  if (found) return found;
  const message = `${agent ?? 'No agent'} has ${agent ? 'no' : 'a'} conversation "${nativeId}". List the ones to import.`;
  throw new HubError(ErrorCode.notFound, [message, ...problems].join(' '));
}
