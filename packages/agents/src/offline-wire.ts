import { randomUUID } from 'node:crypto';
import type { AgentEvent, AgentOutput, Driver, Setup, Wire } from './driver.ts';
import type { Profile } from './profiles.ts';
import { wellFormed } from './well-formed.ts';

/** For a launch that belongs to no session. */
export const bareSetup = (profile: Profile, cwd: string): Setup => ({
  launchId: randomUUID().slice(-12),
  profile,
  cwd,
  additionalDirectories: [],
  mcpServers: [],
  privatePaths: [],
  options: [],
});

/** A wire with no agent on it, so that a driver's own translations can be used on stored messages. */
export function offlineWire<State>(driver: Pick<Driver<State, never>, 'initialState'>, profile: Profile, cwd: string) {
  const setup = bareSetup(profile, cwd);
  const events: AgentEvent[] = [];
  const wire: Wire<State> = {
    setup,
    state: driver.initialState(setup),
    emit: (event) => events.push(event),
    send() {},
  };
  return {
    wire,
    takeOutput: () =>
      events
        .splice(0)
        .flatMap((event) => wellFormed(event) ?? [])
        .filter((event): event is AgentOutput => !event.type.startsWith('agent.')),
  };
}
