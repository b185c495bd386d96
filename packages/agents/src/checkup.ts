import { randomUUID } from 'node:crypto';
import { homedir } from 'node:os';
import { type Failure, headline } from '@acphub/protocol';
import { execa } from 'execa';
import { connectAgent } from './connection.ts';
import { agentFailure } from './failures.ts';
import { bareSetup } from './offline-wire.ts';
import { inheritedEnv } from './process.ts';
import type { Profile } from './profiles.ts';

const DEADLINE_MS = 30_000;

const run = ({ command, args, env }: Profile, more: string[]) =>
  execa(command, [...args, ...more], {
    env: { ...inheritedEnv(), ...env },
    extendEnv: false,
    stdin: 'ignore',
    timeout: DEADLINE_MS,
    reject: false,
  });

/** Starts the agent as a session would, and ends it once it is ready. No prompt is sent. */
async function startFailure(profile: Profile): Promise<Failure | undefined> {
  const quiet = () => {};
  let settle: (failure?: Failure) => void = quiet;
  const settled = new Promise<Failure | undefined>((resolve) => {
    settle = resolve;
  });
  const agent = connectAgent({
    setup: bareSetup(profile, homedir()),
    hubId: randomUUID(),
    log: { info: quiet, warn: quiet, error: quiet },
    onEvents(events) {
      for (const event of events) {
        if (event.type === 'agent.ready') settle();
        else if (event.type === 'agent.failed') settle(event.error);
      }
    },
  });
  const deadline = setTimeout(() => settle(agent.neverReady()), DEADLINE_MS);
  const failure = await Promise.race([settled, agent.exited]);
  clearTimeout(deadline);
  await agent.end();
  return failure;
}

/** Claude Code starts whether or not it is logged in, so it has to be asked. */
async function loginFailure(profile: Profile): Promise<Failure | undefined> {
  if (profile.driver !== 'claude') return undefined;
  const { stdout } = await run(profile, ['auth', 'status']);
  return /"loggedIn": *false/.test(stdout) ? agentFailure(profile, 'auth', 'it has no account') : undefined;
}

export async function checkAgent(profile: Profile): Promise<{ version?: string; failure?: Failure }> {
  const [{ stdout, failed }, failure] = await Promise.all([run(profile, ['--version']), startFailure(profile)]);
  return { version: (!failed && headline(stdout, 40)) || undefined, failure: failure ?? (await loginFailure(profile)) };
}
