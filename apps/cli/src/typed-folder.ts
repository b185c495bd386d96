import { resolve } from 'node:path';

/** A `~` that the shell has left, as in `--cwd=~/shop`, is the home on the machine that has the folder. */
export const typedFolder = (path: string): string => (/^~(\/|$)/.test(path) ? path : resolve(path));
