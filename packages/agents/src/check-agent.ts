import { homedir } from 'node:os';
import { startProcess } from '@acphub/keeper';
import { type Failure, headline, remarkText, topicKey } from '@acphub/protocol';
import { connectAgent, prepareProfile } from './agent-connection.ts';
import { SETTINGS } from './event-builders.ts';
import { agentFailure } from './failures.ts';
import { bareSetup } from './offline-wire.ts';
import { runAgentCommand } from './one-shot.ts';
import type { Profile } from './profiles.ts';

const DEADLINE_MS = 30_000;

/** Starts the agent as a session would, and ends it once it is ready. No prompt is sent. */
async function startFailure(profile: Profile, lineage: string, warnings: string[]): Promise<Failure | undefined> {
  const quiet = () => {};
  let settle: (failure?: Failure) => void = quiet;
  const settled = new Promise<Failure | undefined>((resolve) => {
    settle = resolve;
  });
  const setup = bareSetup(profile, homedir());
  const agent = connectAgent({
    setup,
    open: (launch, onLines) => startProcess(launch, `${lineage}/${setup.launchId}`, onLines),
    log: { info: quiet, warn: quiet, error: quiet },
    onEvents(events) {
      for (const event of events) {
        if (event.type === 'agent.ready') settle();
        else if (event.type === 'agent.failed') settle(event.error);
        else if (event.type === 'remark' && event.key?.startsWith(topicKey(SETTINGS, '')))
          warnings.push(remarkText(event));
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
  const { stdout } = await runAgentCommand(profile, ['auth', 'status']);
  return /"loggedIn": *false/.test(stdout) ? agentFailure(profile, 'auth', 'it has no account') : undefined;
}

export async function checkAgent(
  configured: Profile,
  lineage: string,
): Promise<{ version?: string; failure?: Failure; warnings: string[] }> {
  const warnings: string[] = [];
  const profile = await prepareProfile(configured);
  const [{ stdout, failed }, failure] = await Promise.all([
    runAgentCommand(profile, ['--version']),
    startFailure(profile, lineage, warnings),
  ]);
  return {
    version: (!failed && headline(stdout, 40)) || undefined,
    failure: failure ?? (await loginFailure(profile)),
    warnings,
  };
}
