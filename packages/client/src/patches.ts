import type { Range } from '@acphub/protocol';
import type { HubConnection } from './hub-connection.ts';

/** The changes between two of a session's snapshots, as pieces of a patch that `git apply` takes. */
export async function* readPatch(
  client: HubConnection,
  sessionId: string,
  { from, to }: Range,
): AsyncGenerator<Uint8Array> {
  for (let offset: number | undefined = 0; offset !== undefined; ) {
    const piece: { data: string; next?: number } = await client.requestWithRetry('_acphub/changes/patch', {
      sessionId,
      range: { from, to },
      offset,
    });
    const text = atob(piece.data);
    const bytes = new Uint8Array(text.length);
    for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
    yield bytes;
    offset = piece.next;
  }
}
