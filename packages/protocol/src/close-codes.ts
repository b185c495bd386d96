/** Why a hub closes a WebSocket. */
export const CloseCode = {
  stopping: 1001,
  broken: 1011,
  /** Another hub takes over. Every request was either answered or not begun, apart from prompts whose turns go on. */
  restarting: 1012,
  unauthorized: 4401,
} as const;
