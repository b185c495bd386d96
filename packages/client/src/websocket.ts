import { WebSocket as NodeWebSocket } from 'ws';

// Node 20 has no WebSocket of its own, and a page of history can be larger than ws allows by default.
export const openWebSocket = (url: string, protocols: string[]) =>
  new NodeWebSocket(url, protocols, { maxPayload: 0, perMessageDeflate: false }) as unknown as WebSocket;

/** Lets go of a socket at once, without waiting for a peer that may be gone. */
export const dropWebSocket = (socket: WebSocket) => (socket as unknown as NodeWebSocket).terminate();
