import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { testNode } from '../kit/binaries.mjs';
import { TestHub } from '../kit/hub.ts';
import { repository } from '../kit/scratch.ts';

const INSTALL_MS = 600_000;

const PROGRAM = `
import { connect, type Outcome } from 'acphub/client';
const client = await connect({ url: 'URL', token: 'TOKEN' });
const session = await client.create({ agent: 'demo', cwd: '/' });
session.view.subscribe(({ state: { asks } }) => asks.forEach(({ id }) => session.answer(id, { action: 'select', optionId: 'allow' }).catch(() => {})));
const outcome: Outcome = await session.prompt('hello');
// @ts-expect-error: the types are real ones
const wrong = () => client.request('no/such/method', {});
console.log(outcome.stopReason, session.view.get().state.checklist.length);
client.close();
`;

/** Installs into an empty project. npm keeps the machine's settings, for its registry; the hub does not. */
async function install(hub, source, node, version) {
  const project = join(hub.root, 'consumer');
  mkdirSync(project);
  writeFileSync(join(project, 'package.json'), '{"private": true, "type": "module"}');
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_local_prefix)/.test(name)),
  );
  env.PATH = dirname(node) + delimiter + env.PATH;
  const npm = (...args) => execa('npm', args, { cwd: project, env, extendEnv: false });
  expect(`v${JSON.parse((await npm('version', '--json')).stdout).node}`).toContain(version);
  await npm('install', '--prefer-offline', '--no-audit', '--allow-git=all', source);

  const installed = readdirSync(join(project, 'node_modules'));
  expect(installed.filter((name) => /anthropic|openai|google/.test(name))).toEqual([]);
  expect(existsSync(join(project, 'node_modules/@photostructure/sqlite/build'))).toBe(false);
  expect(existsSync(join(project, 'node_modules/acphub/dist/config.schema.json'))).toBe(true);
  return project;
}

async function tryOut(hub, project, node) {
  const run = (...args) => execa(node, args, { cwd: project, env: hub.env, extendEnv: false, stdin: 'ignore' });
  const acphub = (...args) => run('node_modules/.bin/acphub', ...args);
  expect((await acphub('run', '--agent', 'demo', 'hello')).stdout).toContain('That is the whole demo');

  const { url } = JSON.parse((await acphub('status', '--json')).stdout);
  // The next hub serves on a socket that the keeper passes to it, which relies on how each Node sends handles.
  await acphub('restart');
  const [, script] = /<script[^>]* src="([^"]+)"/.exec(await (await fetch(url)).text());
  expect((await fetch(new URL(script, url))).headers.get('content-type')).toContain('javascript');

  writeFileSync(join(project, 'program.ts'), PROGRAM.replace('URL', url).replace('TOKEN', hub.token));
  await execa(
    join(repository, 'node_modules/.bin/tsc'),
    ['--strict', '--skipLibCheck', '--module', 'nodenext', 'program.ts'],
    { cwd: project },
  );
  expect((await run('program.js')).stdout).toBe('end_turn 4');
  await acphub('stop');
}

async function packed(hub) {
  await execa('npm', ['pack', '--ignore-scripts', '--pack-destination', hub.root], { cwd: repository });
  return join(
    hub.root,
    readdirSync(hub.root).find((name) => name.endsWith('.tgz')),
  );
}

describe.each([
  ['this Node', process.execPath, process.version],
  ['Node 24', testNode, 'v24.'],
])('installed and run with %s', { timeout: INSTALL_MS }, (_, node, version) => {
  test.each([
    ['the packed tarball works outside the checkout', packed],
    ['so does a git URL, which npm has to build', () => `git+file://${repository}`],
  ])('%s', async (_, sourceFor) => {
    const hub = new TestHub();
    await tryOut(hub, await install(hub, await sourceFor(hub), node, version), node);
  });
});
