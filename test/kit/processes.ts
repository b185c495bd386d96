import { execa } from 'execa';
import { expect } from 'vitest';

/** An orphan that has ended stays a zombie until something reaps it, which in a container may be never. */
export async function isRunning(pid) {
  const { stdout } = await execa('ps', ['-o', 'state=', '-p', String(pid)], { reject: false });
  return stdout.trim() !== '' && !stdout.trim().startsWith('Z');
}

/** Another's child gives no event when it ends, so this has to look. */
export const ended = (pid) => expect.poll(() => isRunning(pid)).toBe(false);
