import { existsSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { backUp } from '@acphub/store';
import { CliError, ExitCode } from '../exit-codes.ts';
import { home } from '../home.ts';
import { report } from '../terminal/output.ts';

export async function backup(file: string, options: { json?: boolean }) {
  const target = resolve(file);
  if (existsSync(home.gatewayMark))
    throw new CliError(ExitCode.usage, "This home is a gateway's. Back a cluster up with NATS's own tools.");
  if (!existsSync(home.database))
    throw new CliError(ExitCode.notFound, `${home.folder} has no database to back up. Check ACPHUB_HOME.`);
  if (existsSync(target))
    throw new CliError(ExitCode.conflict, `${target} exists. Choose another name, or remove it first.`);
  if (!existsSync(dirname(target)))
    throw new CliError(ExitCode.usage, `The folder ${dirname(target)} does not exist. Make it first.`);
  await backUp(home.database, target);
  const bytes = statSync(target).size;
  report(options, { file: target, bytes }, `Wrote ${bytes} bytes to ${target}.`);
}
