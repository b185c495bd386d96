/** Why a hub closes a WebSocket. */
export const CloseCode = {
  stopping: 1001,
  /** The hub met an error, or restarts with requests half done. */
  broken: 1011,
  /** Another hub takes over. Every request was either answered or not begun, apart from prompts whose turns go on. */
  restarting: 1012,
  /** The hub, or this invitation, has too many connections. */
  full: 1013,
  unauthorized: 4401,
} as const;
