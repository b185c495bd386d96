import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished } from 'vitest';
import { findProgram } from './programs.mjs';

export const tmuxPath = findProgram('tmux', 'apt-get install tmux, or brew install tmux');

/** A command in a real terminal. tmux tells of no change, so `shows` has to look. */
export async function openTerminal(hub, command, columns, rows) {
  hub.writeProfile();
  const env = { ...hub.env, LANG: 'C.UTF-8', CI: 'true' };
  const tmux = (...args) =>
    execa(tmuxPath, ['-u', '-S', join(hub.root, 'tmux'), '-f', '/dev/null', ...args], {
      cwd: hub.cwd,
      env,
      extendEnv: false,
    });
  await tmux('new-session', '-d', '-x', String(columns), '-y', String(rows), `${command}; echo "exited $?"; cat`);
  onTestFinished(() => tmux('kill-server'));
  const screen = async () => (await tmux('capture-pane', '-p')).stdout;
  const shows = (pattern) => expect.poll(screen).toMatch(pattern);
  return {
    tmux,
    screen,
    shows,
    press: (...keys) => tmux('send-keys', ...keys),
    async enter(line, key = 'Enter') {
      await tmux('send-keys', '-l', line);
      await shows(new RegExp(`> ${line}`));
      await tmux('send-keys', key);
    },
  };
}
