// Running an agent for one question, outside any session.
import { randomUUID } from 'node:crypto';
import { homedir } from 'node:os';
import { startProcess } from '@acphub/keeper';
import { ErrorCode, HubError, RpcPeer } from '@acphub/protocol';
import { execa } from 'execa';
import { exitFailure } from './failures.ts';
import { linesOf } from './lines.ts';
import { envOf, type Profile } from './profiles.ts';

const COMMAND_MS = 30_000;

/** Runs the agent's program with more arguments. A failure is in the result. */
export const runAgentCommand = (profile: Profile, more: string[]) =>
  execa(profile.command, [...profile.args.filter((arg) => arg !== 'app-server'), ...more], {
    env: envOf(profile),
    extendEnv: false,
    stdin: 'ignore',
    timeout: COMMAND_MS,
    reject: false,
  });

/** An agent that speaks JSON-RPC, until `end` or the deadline. */
export function openRpcAgent(profile: Profile, lineage: string, deadlineMs: number) {
  const { name, command, args } = profile;
  const cwd = homedir();
  // Only calls are sent. The peer would also answer each of Codex's notifications with an error, as they lack "jsonrpc".
  const peer = new RpcPeer(
    (json) => json.includes('"method"') && child.write(`${json}\n`),
    () => {},
  );
  const child = startProcess(
    { command, args, cwd, env: envOf(profile) },
    `${lineage}/${randomUUID()}`,
    (stream, lines) => {
      if (stream === 'stderr') agent.onLog(String(lines));
      else for (const line of linesOf(lines)) peer.receive(line);
    },
  );
  child.exited.then((exit) => peer.close(HubError.from(exitFailure(profile, cwd, exit))));
  const deadline = setTimeout(
    () => peer.close(new HubError(ErrorCode.internal, `${name} did not answer. Try again.`)),
    deadlineMs,
  );
  const agent = {
    peer,
    onLog(_text: string) {},
    end() {
      clearTimeout(deadline);
      return child.end();
    },
  };
  return agent;
}
