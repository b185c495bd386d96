// The link between a hub and a worker: one WebSocket, which the worker dials, with JSON-RPC in both directions.
import { createHash, randomBytes } from 'node:crypto';
import type { Duplex } from 'node:stream';
import type { Commit } from '@acphub/protocol';
import type { WebSocket } from 'ws';
import type { WorkerEntry } from '../transport.ts';

export const LINK_PATH = '/worker';
/** With this header, the bearer token is a new credential that the invitation is to be exchanged for. */
export const INVITATION_HEADER = 'acphub-invitation';
/** A commit may hold a whole prompt, or a tool call with nothing left out. */
export const LINK_OPTIONS = { maxPayload: 512 * 2 ** 20, perMessageDeflate: false };

/** After these, the worker ends its agents and does not dial again. */
export const FINAL_CLOSE = { removed: 4401, replaced: 4409 };

const BEAT_MS = 2000;
const SILENT_BEATS = 5;

/** The first request. These fields, and the entry's name, protocol and version, are the same in every version. */
export interface Hello {
  entry: WorkerEntry;
  /** Its keeper, and whether a hub has welcomed that one before. */
  keeper: string;
  returning: boolean;
}

export interface WireCommit extends Omit<Commit, 'attachments'> {
  attachments: [string, string][];
}

export const newSecret = (): string => randomBytes(32).toString('base64url');
export const hashSecret = (secret: string): string => createHash('sha256').update(secret).digest('hex');

/** Drops a link that has gone silent. Beats are counted, not timed, so a side that has slept does not blame the other. */
export function watchLink(webSocket: WebSocket, socket: Duplex, onHeard = () => {}): void {
  let silent = 0;
  socket.on('data', () => {
    silent = 0;
    onHeard();
  });
  const beat = setInterval(() => (++silent > SILENT_BEATS ? webSocket.terminate() : webSocket.ping()), BEAT_MS);
  webSocket.once('close', () => clearInterval(beat));
}
