import { realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import manifest from '../../../package.json' with { type: 'json' };

export const { version } = manifest;

/** The command as it was invoked. If that is a link, an upgrade may point it elsewhere. */
export const script = process.argv[1] ?? '';

/** A file that was built beside the running command. */
export const builtFile = (name: string): string => join(dirname(realpathSync(script)), name);

/** Changes whenever the command's file is replaced, even by another build of the same version. */
export function stampOf(command: string): string | undefined {
  const { ino, ctimeMs } = statSync(command, { throwIfNoEntry: false }) ?? {};
  return ino === undefined ? undefined : `${ino} ${ctimeMs}`;
}
