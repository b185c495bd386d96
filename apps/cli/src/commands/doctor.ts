import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { checkAgent, isInstalled, type Profile } from '@acphub/agents';
import { failureOf, messageOf } from '@acphub/protocol';
import { type CommonOptions, withClient } from '../connect.ts';
import { ExitCode } from '../exit-codes.ts';
import { home, inHome } from '../home.ts';
import { type Config, configReader, parseConfig, profilesHere } from '../hub/config.ts';
import { DEFAULT_PORT } from '../hub/exposure.ts';
import { tryListening } from '../hub/listening.ts';
import { version } from '../installation.ts';
import { HUB, readRunning, titleOf } from '../keeper/files.ts';
import { namesWithKeepers, underLiveKeeper } from '../keeper/replace.ts';
import { isAlive, runningHub } from '../locate.ts';
import { painter, plain, print, printJson } from '../terminal/output.ts';

interface Finding {
  name: string;
  /** `absent` is an agent that is not installed and that nothing asks for. */
  status: 'ok' | 'absent' | 'problem';
  detail: string;
}

const LOOKS = { ok: ['green', '✓'], absent: ['dim', '-'], problem: ['red', '✗'] } as const;

/** A check says what it found, or throws what is wrong and how to mend it. */
async function check(name: string, examine: () => string | Promise<string>): Promise<Finding> {
  try {
    return { name, status: 'ok', detail: await examine() };
  } catch (error) {
    return { name, status: 'problem', detail: messageOf(error) };
  }
}

function node(): string {
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
  if (major < 20 || (major === 20 && minor < 19))
    throw new Error(`${process.version} is too old. Install Node 20.19 or later.`);
  return process.version;
}

function homeFolder(): string {
  inHome(() => accessSync(home.folder, constants.W_OK));
  if (statSync(home.folder).mode & 0o077)
    throw new Error(`Other users can look into ${home.folder}. Run: chmod 700 ${home.folder}`);
  const temporary = [tmpdir(), '/tmp'].some((folder) => home.folder.startsWith(`${folder}/`));
  return temporary
    ? `${home.folder} (Codex's sandbox may write temporary folders, and so act as the owner)`
    : home.folder;
}

async function port({ host, port = DEFAULT_PORT }: Config): Promise<string> {
  const hub = await runningHub();
  if (hub) return `the hub is running at ${hub.url}`;
  if (underLiveKeeper(HUB)) return 'the keeper holds it for the next hub';
  await tryListening(host, port).catch(({ code }) => {
    throw new Error(`${host}:${port} cannot be listened on (${code}). Set another "port" or "host" in config.json.`);
  });
  return `${port} is free`;
}

async function agent(profile: Profile, { agents, defaultAgent }: Config): Promise<Finding> {
  const { name, install } = profile;
  if (!isInstalled(profile) && !(name in agents) && name !== defaultAgent) {
    return { name, status: 'absent', detail: `not installed. To use it: ${install}` };
  }
  const {
    version: release,
    failure,
    warnings,
  } = await checkAgent(profile, `doctor-${process.pid}`).catch((error) => ({
    version: undefined,
    failure: failureOf(error),
    warnings: [],
  }));
  // Some of these are harmless, so they are shown and fail nothing.
  const ready = warnings.length > 0 ? `it starts, but warns: ${warnings.join(' ')}` : 'ready';
  const detail = [release, failure?.message ?? ready].filter(Boolean).join(': ');
  return { name, status: failure ? 'problem' : 'ok', detail };
}

const keeper = (name: string) =>
  check('keeper', () => {
    const { pid = 0, keeperPid, version: running, script = '' } = readRunning(name) ?? {};
    const what = titleOf(name).replace('The', 'the');
    if (!isAlive(pid)) throw new Error(`Process ${keeperPid} is trying to start ${what} again. See ${home.logs}.`);
    if (!existsSync(script))
      throw new Error(`The installation that runs ${what}, ${script}, is gone. Run \`acphub restart\`.`);
    const other = running === version ? '' : `. \`acphub restart\` changes it to this acphub, ${version}`;
    return `process ${keeperPid} runs ${what} (process ${pid}, acphub ${running}), and holds its agents${other}`;
  });

/** Sessions that the dashboard makes have only the hub's own environment. */
const environment = (profiles: Profile[]) =>
  withClient({ start: false, sharesEnv: false }, async (client) => {
    const { agents } = await client.request('_acphub/agents', {});
    const unseen = profiles
      .filter(
        (profile) => isInstalled(profile) && agents.some(({ name, installed }) => name === profile.name && !installed),
      )
      .map(({ name }) => name);
    if (unseen.length === 0) return 'it finds the agents that this shell finds';
    throw new Error(
      `Its own PATH lacks ${unseen.join(' and ')}, which the dashboard therefore cannot start. Add that to PATH in your shell's profile, or set "command" in config.json. Then run \`acphub restart\`, or start \`serve\` again from a new shell.`,
    );
  });

export async function doctor({ json }: CommonOptions) {
  let config = parseConfig('', home.config);
  const findings = [await check('node', node), await check('home', homeFolder)];
  findings.push(
    await check('config', () => {
      config = configReader(home.config)();
      return 'no mistakes';
    }),
    await check('port', () => port(config)),
    ...(await Promise.all(namesWithKeepers().map(keeper))),
    ...((await runningHub()) ? [await check('hub', () => environment(profilesHere(config)))] : []),
    ...(await Promise.all(profilesHere(config).map((profile) => agent(profile, config)))),
  );

  const paint = painter(process.stdout);
  if (json) printJson(findings);
  else
    for (const { name, status, detail } of findings)
      print(`${paint(LOOKS[status][0], LOOKS[status][1])} ${name.padEnd(9)} ${plain(detail)}`);
  if (findings.some(({ status }) => status === 'problem')) process.exitCode = ExitCode.failed;
}
