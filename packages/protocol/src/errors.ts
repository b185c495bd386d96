export const ErrorCode = {
  parseError: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internal: -32603,
  cancelled: -32800,
  authRequired: -32000,
  notFound: -32002,
  quotaExceeded: -32003,
  overloaded: -32004,
  /** The caller's role does not allow this. */
  forbidden: -32040,
  /** Someone else got there first. */
  conflict: -32041,
  /** The link to the hub was lost, or the hub is stopping. Sending the request again may work. */
  unavailable: -32042,
  /** The request may still take effect: a prompt is held in the queue, or a command waits for its worker. */
  held: -32043,
  /** The session has moved. A host tells this to a gateway, which then asks the session's new owner. */
  elsewhere: -32044,
} as const;

/** An expected failure, as data. The message names the cause and the remedy. */
export interface Failure {
  code: number;
  message: string;
  /** For a usage limit: when it ends, if the agent said. */
  resetsAt?: number;
}

/** How the message of a turn that failed or was interrupted ends. */
export const RETRY_ADVICE = 'To go on, use Retry (`acphub retry SESSION`) or send a prompt.';

export class HubError extends Error implements Failure {
  readonly code: number;

  constructor(code: number, message: string) {
    super(message);
    this.name = 'HubError';
    this.code = code;
  }

  static from({ code, message }: Failure): HubError {
    return new HubError(code, message);
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const failureOf = (error: unknown): Failure => ({
  code: error instanceof HubError ? error.code : ErrorCode.internal,
  message: messageOf(error),
});

export const hasCode = (error: unknown, code: number): boolean => error instanceof HubError && error.code === code;

export const sessionNotFound = (id: string) =>
  new HubError(ErrorCode.notFound, `There is no session "${id}". List the sessions to see which exist.`);

export const promptNotQueued = () =>
  new HubError(ErrorCode.conflict, 'That prompt is no longer in the queue: it has started, or was withdrawn.');
