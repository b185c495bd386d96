import type { CommonOptions } from '../connect.ts';
import { CliError, ExitCode } from '../exit-codes.ts';
import { issueToken } from '../owner-credentials.ts';
import { print, printJson } from '../terminal/output.ts';

export function token(options: CommonOptions & { name: string }) {
  const name = options.name.trim();
  if (!/^\P{Cc}{1,64}$/u.test(name)) throw new CliError(ExitCode.usage, 'Give a --name of 1 to 64 characters.');
  const { token, invitation } = issueToken(name);
  if (options.json) printJson({ token, id: invitation.id });
  else print(token);
}
