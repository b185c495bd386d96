import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { connect } from '@acphub/client';
import { execa, execaSync } from 'execa';
import { expect, onTestFinished } from 'vitest';
import { connectAcp } from './acp-client.ts';
import { acphub, pathWithAgents } from './binaries.mjs';
import { startPuppets } from './puppets.ts';
import { scratchFolder } from './scratch.ts';

/** The built hub in a scratch home, with an environment that holds nothing of the machine's. */
export class TestHub {
  root = scratchFolder();
  home = join(this.root, 'acphub');
  userHome = join(this.root, 'user');
  cwd = join(this.root, 'project');
  env = {
    PATH: pathWithAgents(join(this.root, 'bin')),
    HOME: this.userHome,
    ACPHUB_HOME: this.home,
    USER: 'owner',
    SHELL: '/bin/sh',
    DEMO_PACE_MS: '0',
  };
  /** More lines for the user's `.profile`. */
  profileEnd = '';
  #profile;
  /** The keeper's. */
  process;
  runningFile = 'hub.json';
  command = acphub;
  /** What its commands are run through. */
  launcher = [];
  url;
  #token;

  constructor() {
    for (const folder of [this.home, this.userHome, this.cwd]) mkdirSync(folder);
    this.writeProfile();
    onTestFinished(async () => {
      if (this.process) await this.kill('SIGTERM');
      // A command may have started a hub of its own.
      if (existsSync(join(this.home, 'hub.json'))) await this.cli(['stop']);
    });
  }

  get token() {
    this.#token ??= execaSync(process.execPath, [acphub, 'token'], { env: this.env, extendEnv: false }).stdout;
    return this.#token;
  }

  get acp() {
    return `${this.url.replace(/^http/, 'ws')}/acp`;
  }

  get log() {
    return readFileSync(join(this.home, 'logs/hub.log'), 'utf8');
  }

  configure(config) {
    writeFileSync(join(this.home, 'config.json'), JSON.stringify(config));
  }

  /** A hub that a command starts takes its environment from the login shell, which must not be the machine's. */
  writeProfile() {
    const exports = Object.entries(this.env).map(([name, value]) => `export ${name}='${value}'\n`);
    const text = exports.join('') + this.profileEnd;
    if (text !== this.#profile) writeFileSync(join(this.userHome, '.profile'), text);
    this.#profile = text;
  }

  cli(args, options = {}) {
    this.writeProfile();
    const env = { ...this.env, ...options.env };
    const [program, ...rest] = [...this.launcher, process.execPath, this.command, ...args];
    return execa(program, rest, {
      cwd: this.cwd,
      extendEnv: false,
      reject: false,
      stdin: 'ignore',
      ...options,
      env,
    });
  }

  async json(args) {
    const { stdout, stderr, exitCode } = await this.cli([...args, '--json']);
    expect(exitCode, stderr).toBe(0);
    return JSON.parse(stdout);
  }

  async start(args = ['--port', '0']) {
    this.process = this.cli(['serve', '--json', ...args]);
    for await (const line of createInterface({ input: this.process.stdout })) {
      this.url = JSON.parse(line).url;
      return this;
    }
    throw new Error(`The hub did not start: ${(await this.process).stderr}`);
  }

  async kill(signal) {
    const hub = this.process;
    this.process = undefined;
    hub.kill(signal);
    await hub;
  }

  /** The pids of the hub and its keeper. */
  get running() {
    return JSON.parse(readFileSync(join(this.home, this.runningFile), 'utf8'));
  }

  /** SIGKILL for the hub alone. Resolves once its keeper has started the next. */
  async crash() {
    const { pid } = this.running;
    process.kill(pid, 'SIGKILL');
    await expect.poll(() => this.running.pid, { interval: 5 }).not.toBe(pid);
  }

  /** SIGKILL for the keeper and the hub at once, so that neither cleans up. */
  async killBoth() {
    const { pid } = this.running;
    process.kill(pid, 'SIGSTOP');
    const killed = this.kill('SIGKILL');
    process.kill(pid, 'SIGKILL');
    await killed;
  }

  /** A new keeper and hub, on the same port unless told otherwise. */
  async restart(signal = 'SIGTERM', port = new URL(this.url).port) {
    await (signal === 'SIGKILL' ? this.killBoth() : this.kill(signal));
    await this.start(['--port', port]);
  }

  /** The official SDK's client. */
  connect(options = {}) {
    return connectAcp({ url: this.acp, token: this.token, cwd: this.cwd, ...options });
  }

  /** acphub's own client. */
  async client(options = {}) {
    const client = await connect({
      address: () => ({ url: this.url, token: options.token ?? this.token }),
      ...options,
    });
    onTestFinished(() => client.close());
    return client;
  }

  /** Resolves once the overview shows the session in this way. */
  async shows(sessionId, condition) {
    const client = await this.client();
    const find = (sessions) => sessions?.find((session) => session.id === sessionId && condition(session));
    const sessions = await client.overview().until(find);
    client.close();
    return find(sessions);
  }

  async invite(role, sessionId, extra = {}) {
    const client = await this.client();
    const invited = await client.request('_acphub/invitations/create', { name: role, role, sessionId, ...extra });
    client.close();
    return invited;
  }
}

/** A hub whose default agent is a puppet that the test plays. It is not started yet. */
export async function puppetHub({ config, env, ...script } = {}) {
  const hub = new TestHub();
  Object.assign(hub.env, env);
  const puppets = await startPuppets(hub.root, script);
  hub.configure({ defaultAgent: 'puppet', ...config, agents: { puppet: puppets.profile, ...config?.agents } });
  return { hub, puppets };
}

/** A running hub with one session, its puppet, and the client that made it. */
export async function puppetSession({ capabilities, ...options } = {}) {
  const { hub, puppets } = await puppetHub(options);
  await hub.start();
  const a = await hub.connect({ capabilities });
  const id = await a.create();
  return { hub, puppets, a, id, agent: await puppets.next() };
}

/** Each queued prompt's text, and whether it is held. */
export const queueOf = async (hub, id) =>
  (await hub.json(['status', id])).queue.map(({ content, held }) => `${content[0].text}${held ? ' (held)' : ''}`);
