// What a home that someone works in has: files, repositories, servers, and the agents in a terminal.
import { once } from 'node:events';
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { codexAppServer } from './alone.ts';

/** Writes text as it is, and anything else as JSON. */
export function put(path, content, mode = undefined) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content), { mode });
}

export const claudeSettings = (hub, settings) => put(join(hub.userHome, '.claude/settings.json'), settings);

/** `top` goes before the first table of the user's config.toml, and `tables` after the last. */
export function codexConfig(hub, { top = '', tables = '' }) {
  const file = join(hub.env.CODEX_HOME, 'config.toml');
  writeFileSync(file, `${top}\n${readFileSync(file, 'utf8')}\n${tables}\n`);
}

export const codexTrusts = (hub, folder = hub.cwd) =>
  codexConfig(hub, { tables: `[projects."${folder}"]\ntrust_level = "trusted"` });

export const hook = (command, matcher = undefined) => [{ matcher, hooks: [{ type: 'command', command }] }];

/** A program in the user's terminal, which has nothing of the machine's environment. */
export const inTerminal = (hub, command, args, options = {}) =>
  execa(command, args, {
    cwd: hub.cwd,
    extendEnv: false,
    stdin: 'ignore',
    ...options,
    env: { ...hub.env, ...options.env },
  });

const COMMITTER = { GIT_AUTHOR_DATE: '2026-01-01T00:00:00Z', GIT_COMMITTER_DATE: '2026-01-01T00:00:00Z' };
export const git = (hub, ...args) =>
  inTerminal(hub, 'git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], { env: COMMITTER });

export async function makeRepository(hub) {
  put(join(hub.cwd, 'README.md'), '# Project\n');
  for (const args of [
    ['init', '-b', 'main'],
    ['add', '.'],
    ['commit', '-m', 'Start'],
  ])
    await git(hub, ...args);
}

/** A server on loopback that notes the paths that it is asked for. */
export async function startServer(handle = (_, response) => response.end('reached\n')) {
  const paths = [];
  const server = createServer((request, response) => {
    paths.push(request.url);
    handle(request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { paths, url: `http://127.0.0.1:${server.address().port}` };
}

/** A shell command that asks for this URL. */
export const fetching = (url) => `node -e "fetch('${url}').catch(() => process.exit(1))"`;

/** Codex runs a hook only once the user has reviewed it, which it notes in config.toml. */
export async function codexHooks(hub, hooks) {
  put(join(hub.env.CODEX_HOME, 'hooks.json'), { hooks });
  const { request, end } = await codexAppServer(hub);
  const { data } = await request('hooks/list', { cwds: [hub.cwd] });
  await end();
  for (const { key, currentHash } of data[0].hooks)
    appendFileSync(
      join(hub.env.CODEX_HOME, 'config.toml'),
      `[hooks.state.${JSON.stringify(key)}]\ntrusted_hash = "${currentHash}"\n`,
    );
}
