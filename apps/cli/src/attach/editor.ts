import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** The text as the person's editor leaves it. */
export async function inEditor(text: string): Promise<string> {
  const editor = process.env.VISUAL || process.env.EDITOR || 'vi';
  const folder = await mkdtemp(join(tmpdir(), 'acphub-'));
  const file = join(folder, 'prompt.md');
  try {
    await writeFile(file, text);
    const [code] = await once(spawn('/bin/sh', ['-c', `${editor} "$1"`, 'sh', file], { stdio: 'inherit' }), 'exit');
    if (code !== 0) throw new Error(`${editor} failed, so the prompt is as it was. $EDITOR names the editor to use.`);
    return new TextDecoder().decode(await readFile(file)).trimEnd();
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
