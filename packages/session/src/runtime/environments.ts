// An agent's environment has three layers: the hub's, its session's, and its profile's. This is the middle one.
import { isInstalled } from '@acphub/agents';
import type { KeeperClient } from '@acphub/keeper';
import { type Env, headline, inheritable, type Remark, standingWarning } from '@acphub/protocol';
import { execa } from 'execa';

/** An environment, and what went wrong in getting it. */
export interface Layer {
  env: Env;
  warnings: Remark[];
}

/** What the disk may have of a caller's environment. */
export interface StoredEnv {
  names: string[];
  /** The names whose values were not the hub's. */
  differing: string[];
  kept: Env;
}

type Memory = Pick<KeeperClient, 'recall' | 'remember' | 'remembered'>;

/** Without these an agent could not be found, or would not find its conversation. */
const KEPT =
  /^(PATH|HOME|CLAUDE_CONFIG_DIR|CODEX_HOME|GEMINI_CLI_HOME|QWEN_HOME|COPILOT_HOME|OPENCODE_CONFIG_DIR|XDG_(CONFIG|DATA)_HOME)$/;
/** These describe the caller's terminal, so there is no warning when they have been lost. */
const TERMINAL =
  /^((COLOR)?TERM(INAL)?(_.*)?|PWD|TMUX.*|STY|WINDOW(ID)?|COLUMNS|LINES|SSH_(TTY|CLIENT|CONNECTION)|GPG_TTY|LS_COLORS|(DIRENV|ITERM|KITTY|WEZTERM|VTE|VSCODE|ZED)_.*)$/;
/** So many sessions' values are held. An older one gets them again from its next local caller, as after a stop. */
const HELD_SESSIONS = 1000;
const DIRENV_MS = 30_000;

async function withDirenv(base: Env, cwd: string): Promise<Layer> {
  if (!isInstalled({ command: 'direnv', env: base })) return { env: base, warnings: [] };
  const options = { cwd, env: base, extendEnv: false, stdin: 'ignore', timeout: DIRENV_MS, reject: false } as const;
  const { stdout, stderr, failed, code, timedOut } = await execa('direnv', ['export', 'json'], options);
  // The folder is gone, which the agent's start reports.
  if (code === 'ENOENT') return { env: base, warnings: [] };
  if (!failed) {
    const changes = JSON.parse(stdout || '{}');
    const unchanged = Object.entries(base).filter(([name]) => changes[name] !== null);
    return { env: { ...Object.fromEntries(unchanged), ...inheritable(changes) }, warnings: [] };
  }
  // The rest of what an .envrc prints may be secret.
  const said =
    /direnv: error (.*)/.exec(stderr)?.[1]?.replaceAll('\u001b[0m', '') ??
    (timedOut ? 'it took too long' : 'it failed');
  return { env: base, warnings: [standingWarning(`direnv gave no environment for ${cwd}`, headline(said, 300))] };
}

/** Holds callers' values, which may be secrets and so are never written down. The keeper has them for the next hub. */
export class Environments {
  readonly #base: () => Promise<Layer>;
  readonly #memory: Memory;

  constructor(base: () => Promise<Layer>, memory: Memory) {
    this.#base = base;
    this.#memory = memory;
  }

  /** The hub's environment with a caller's over it, for work that belongs to no session. */
  async ofCaller(caller: Env | undefined): Promise<Env> {
    return { ...(await this.#base()).env, ...caller };
  }

  /** Makes `caller` the session's environment, and returns what may be stored of it. */
  async replace(sessionId: string, caller: Env): Promise<StoredEnv> {
    const { env: base } = await this.#base();
    const names = Object.keys(caller);
    this.#hold(sessionId, caller);
    return {
      names,
      differing: names.filter((name) => caller[name] !== base[name]),
      kept: Object.fromEntries(Object.entries(caller).filter(([name]) => KEPT.test(name))),
    };
  }

  copy(fromId: string, toId: string): void {
    const values = this.held(fromId);
    if (values) this.#hold(toId, values);
  }

  /** Takes the values that were lost with an earlier hub from a new caller. Says whether one had been missed. */
  async supply(sessionId: string, stored: StoredEnv | undefined, caller: Env | undefined): Promise<boolean> {
    const held = this.held(sessionId);
    const supplied = Object.entries(caller ?? {}).filter(
      ([name]) => held?.[name] === undefined && stored?.names.includes(name),
    );
    if (!stored || supplied.length === 0) return false;
    const missed = this.#missing(sessionId, stored, (await this.#base()).env);
    this.#hold(sessionId, { ...held, ...Object.fromEntries(supplied) });
    return supplied.some(([name]) => missed.includes(name));
  }

  held(sessionId: string): Env | undefined {
    return this.#memory.recall(`env/${sessionId}`);
  }

  forget(sessionId: string): void {
    this.#hold(sessionId, undefined);
  }

  /** What lies under the profile's `env`. A session that no local caller made has what direnv gives in `folder`. */
  async resolve(sessionId: string, stored: StoredEnv | undefined, folder: string): Promise<Layer> {
    const base = await this.#base();
    // What a caller had from direnv can be had again after a restart.
    const asksDirenv = !stored || (stored.names.includes('DIRENV_DIR') && !this.held(sessionId)?.DIRENV_DIR);
    const below = asksDirenv ? await withDirenv(base.env, folder) : { env: base.env, warnings: [] };
    const warnings = [...base.warnings, ...below.warnings];
    // A session that has moved back from another machine has its values in memory here, but no stored names.
    if (!stored) return { env: { ...below.env, ...this.held(sessionId) }, warnings };

    const missing = this.#missing(sessionId, stored, base.env).filter((name) => below.env[name] === base.env[name]);
    const remedy = `They are never stored, and the hub no longer has them. From a shell that has them, run \`acphub set ${sessionId.slice(0, 8)} env\`.`;
    const lacking =
      missing.length > 0 ? [standingWarning(`The agent lacks this session's ${missing.join(', ')}`, remedy)] : [];
    return {
      env: { ...below.env, ...this.held(sessionId), ...stored.kept },
      warnings: [...warnings, ...lacking],
    };
  }

  #hold(sessionId: string, values: Env | undefined): void {
    this.#memory.remember(`env/${sessionId}`, values);
    const held = this.#memory.remembered.filter((name) => name.startsWith('env/'));
    for (const name of held.slice(0, -HELD_SESSIONS)) this.#memory.remember(name, undefined);
  }

  #missing(sessionId: string, { names, differing, kept }: StoredEnv, base: Env): string[] {
    const held = { ...this.held(sessionId), ...kept };
    return names.filter(
      (name) => !(name in held) && !TERMINAL.test(name) && (differing.includes(name) || !(name in base)),
    );
  }
}
