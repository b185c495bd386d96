import { realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import manifest from '../../../package.json' with { type: 'json' };

export const { version } = manifest;

/** A file that was built beside the running command. */
export const builtFile = (name: string): string => join(dirname(realpathSync(process.argv[1] ?? '')), name);
