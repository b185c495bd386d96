import { ErrorCode, type HubError } from '@acphub/protocol';

/** Scripts rely on these: docs/cli.md lists them, and they do not change. */
export const ExitCode = {
  ok: 0,
  failed: 1,
  usage: 2,
  notFound: 3,
  unavailable: 4,
  forbidden: 5,
  conflict: 6,
  alreadyRunning: 7,
  held: 8,
  timedOut: 124,
  cancelled: 130,
} as const;

export class CliError extends Error {
  readonly exitCode: number;

  constructor(exitCode: number, message: string) {
    super(message);
    this.exitCode = exitCode;
  }
}

const BY_ERROR_CODE = new Map<number, number>([
  [ErrorCode.invalidParams, ExitCode.usage],
  [ErrorCode.notFound, ExitCode.notFound],
  [ErrorCode.unavailable, ExitCode.unavailable],
  [ErrorCode.forbidden, ExitCode.forbidden],
  [ErrorCode.conflict, ExitCode.conflict],
  [ErrorCode.held, ExitCode.held],
]);

/** Errors are told apart by their fields and not by `instanceof`, because each bundle has its own copy of the classes. */
export function exitCodeOf(error: unknown): number {
  const { exitCode, code } = Object(error) as Partial<CliError & HubError>;
  return exitCode ?? BY_ERROR_CODE.get(code ?? 0) ?? ExitCode.failed;
}
