// Runs an agent's own login for a person at a terminal, with the profile's program and environment.
import { type acp, ErrorCode, HubError } from '@acphub/protocol';
import { execa } from 'execa';
import { INITIALIZE } from './acp/startup.ts';
import { openRpcAgent } from './one-shot.ts';
import { envOf, type Profile } from './profiles.ts';

const PERSON_MS = 15 * 60_000;

async function runInTerminal(profile: Profile, args: string[], env?: Record<string, string>): Promise<void> {
  const options = { env: { ...envOf(profile), ...env }, extendEnv: false, stdio: 'inherit', reject: false } as const;
  const { failed, shortMessage } = await execa(profile.command, args, options);
  if (failed) throw new HubError(ErrorCode.authRequired, `${profile.name} was not logged in. ${shortMessage}`);
}

function choose({ name }: Profile, methods: acp.AuthMethod[], wanted: string | undefined): acp.AuthMethod {
  const method = wanted === undefined && methods.length === 1 ? methods[0] : methods.find(({ id }) => id === wanted);
  if (method) return method;
  const choices = methods.map(({ id, name, description }) => `\n  ${id}: ${description ?? name}`).join('');
  const message = choices
    ? `Choose how to log in to ${name}, with --method:${choices}`
    : `${name} offers no way to log in. See its own manual.`;
  throw new HubError(ErrorCode.invalidParams, message);
}

export async function logIn(profile: Profile, methodId?: string): Promise<void> {
  const { driver, args, login } = profile;
  const words = login?.split(' ').slice(1);
  // The arguments before the first option or subcommand are kept, since they may name the program, as with npx.
  const program = args.slice(
    0,
    [...args, '-'].findIndex((arg) => /^(-|acp$|app-server$)/.test(arg)),
  );
  if (words && (driver !== 'acp' || !methodId)) return runInTerminal(profile, [...program, ...words]);

  const agent = openRpcAgent(profile, 'login', PERSON_MS);
  // An agent that cannot open a browser writes its link there.
  agent.onLog = (text) => process.stderr.write(text);
  try {
    const { authMethods = [] } = (await agent.peer.request('initialize', INITIALIZE)) as acp.InitializeResponse;
    const method = choose(profile, authMethods, methodId);
    if ('type' in method && method.type === 'terminal')
      await runInTerminal(profile, [...args, ...(method.args ?? [])], method.env);
    else await agent.peer.request('authenticate', { methodId: method.id });
  } finally {
    await agent.end();
  }
}
