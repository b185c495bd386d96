// A headless Neovim with CodeCompanion. NVIM_PLUGINS names a folder with clones of codecompanion.nvim and plenary.nvim.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished } from 'vitest';

const { NVIM_PLUGINS, NVIM_PROGRAM = 'nvim' } = process.env;
export const hasNeovim = Boolean(NVIM_PLUGINS);

export async function openNeovim(hub, file) {
  const manual = readFileSync(join(import.meta.dirname, '../../docs/editors.md'), 'utf8');
  const env = { ...hub.env, NVIM_PLUGINS, DOCUMENTED_SETUP: /```lua\n(.*?)```/s.exec(manual)[1] };
  const options = { cwd: hub.cwd, env, extendEnv: false, stdin: 'ignore' };
  const socket = join(hub.root, 'nvim.sock');
  const args = ['--headless', '-n', '-u', join(import.meta.dirname, 'neovim.lua'), '--listen', socket, file];
  const neovim = execa(NVIM_PROGRAM, args, { ...options, reject: false });
  onTestFinished(async () => {
    neovim.kill();
    await neovim;
  });
  await expect.poll(() => existsSync(socket)).toBe(true);
  const remote = async (...words) =>
    (await execa(NVIM_PROGRAM, ['--headless', '--server', socket, ...words], options)).stdout;
  const call = (name, ...values) =>
    remote('--remote-expr', `v:lua.${name}(${values.map((value) => JSON.stringify(value))})`);
  return {
    open: () => call('Open'),
    say: (words) => call('Say', words),
    resume: () => call('Resume'),
    press: (keys) => remote('--remote-send', keys),
    screen: () => call('Screen'),
    idle: () => expect.poll(() => call('Busy')).toMatch(/false/),
  };
}
