// The `codex` command reads `--profile` and API keys by itself. Its app-server does not, so the hub does it here.
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { ErrorCode, HubError, headline, messageOf } from '@acphub/protocol';
import { parse } from 'smol-toml';
import { runAgentCommand } from '../one-shot.ts';
import { envOf, type Profile } from '../profiles.ts';

export function codexHome(profile: Profile): string {
  const { CODEX_HOME, HOME = homedir() } = envOf(profile);
  return CODEX_HOME || join(HOME, '.codex');
}

/** With a key, the login is kept in memory, so that the user's own stays as it is. */
export const launchArguments = ({ args, codex }: Profile): string[] => [
  ...(args.includes('app-server') ? [] : ['app-server']),
  ...(codex?.apiKey ? ['-c', 'cli_auth_credentials_store="ephemeral"'] : []),
];

/** The app-server refuses `--profile`, so that file's settings go with the thread. */
async function withoutProfileArgument(profile: Profile): Promise<Profile> {
  const args = profile.args.flatMap((arg) => (arg.startsWith('--profile=') ? ['--profile', arg.slice(10)] : arg));
  const at = args.findIndex((arg) => arg === '--profile' || (arg === '-p' && /codex$/.test(profile.command)));
  if (at === -1) return profile;
  const file = join(codexHome(profile), `${args[at + 1]}.config.toml`);
  try {
    const settings = parse(new TextDecoder().decode(await readFile(file)));
    return { ...profile, args: args.toSpliced(at, 2), codex: { settings } };
  } catch (error) {
    const message = `${profile.name} cannot start: its profile ${file} cannot be read (${headline(messageOf(error), 200)}). Correct that file, or "args" in config.json.`;
    throw new HubError(ErrorCode.invalidParams, message);
  }
}

/** A key that may be there for other programs is used only in place of a missing login, since it changes who is billed. */
async function apiKeyFor(profile: Profile): Promise<string | undefined> {
  const { env, inherited } = profile;
  if (env.CODEX_API_KEY) return env.CODEX_API_KEY;
  const fallback = env.OPENAI_API_KEY || inherited?.CODEX_API_KEY;
  return fallback && (await runAgentCommand(profile, ['login', 'status'])).failed ? fallback : undefined;
}

export async function prepareCodex(configured: Profile): Promise<Profile> {
  const profile = await withoutProfileArgument(configured);
  return { ...profile, codex: { ...profile.codex, apiKey: await apiKeyFor(profile) } };
}
