import type { AgentProcess, Exit, Launch, OnLines } from '@acphub/keeper';
import { ErrorCode, type Failure, isRecord, type Log, MAX_NESTING, messageOf, nestsTooDeep } from '@acphub/protocol';
import { acpDriver } from './acp/driver.ts';
import { claudeDriver } from './claude/driver.ts';
import { codexDriver } from './codex/driver.ts';
import { prepareCodex } from './codex/launch.ts';
import type { AgentCommand, AgentEvent, Driver, Setup, Wire } from './driver.ts';
import { exitFailure, startTimeout, withRetryAdvice } from './failures.ts';
import { linesOf } from './lines.ts';
import { runAgentCommand } from './one-shot.ts';
import { Previews, type ShownEdits } from './previews.ts';
import type { Profile } from './profiles.ts';
import { emptyRecord } from './requests.ts';
import { versionFailure } from './versions.ts';
import { compileChecks, wellFormed } from './well-formed.ts';
import { openWireLog } from './wire-log.ts';

const drivers: Record<Profile['driver'], Driver<object, unknown>> = {
  claude: claudeDriver,
  codex: codexDriver,
  acp: acpDriver,
};

/** An agent that floods stdout with something else must not flood the log as well. */
const MAX_LOGGED_LINES = 20;

export interface SavedDriver {
  state: object;
  startingUp: boolean;
  edits?: ShownEdits;
}

export interface AgentConnection {
  command(command: AgentCommand): void;
  /** With the same setup, this is all that another hub needs to go on with the agent. It is JSON. */
  save(): SavedDriver;
  /** Makes a request again, under a new id, if it no longer shows what it would do. Says whether it did. */
  renewAsk(askId: string): boolean;
  end(): Promise<void>;
  /** What to tell people when the agent has taken too long to start. */
  neverReady(): Failure;
  /** Settles once nothing of the agent is left, with what to tell people if that was not expected. */
  exited: Promise<Failure>;
}

export interface ConnectOptions {
  setup: Setup;
  /** Present if the agent is running already. */
  saved?: SavedDriver;
  /** Starts the agent's process, or joins the one that runs. */
  open(launch: Launch, onLines: OnLines): AgentProcess;
  log: Log;
  /** A file to record the wire in. */
  wireLog?: string;
  /** All that came of one read of the agent's stdout, or of one command. */
  onEvents(events: AgentEvent[]): void;
}

/** Finds out what a driver needs to know before its agent starts, since it can read no file itself. */
export const prepareProfile = async (profile: Profile): Promise<Profile> =>
  profile.driver === 'codex' ? prepareCodex(profile) : profile;

/** A saved state, with its `emptyRecord`s made again: JSON gives them a prototype, which an agent's key could reach. */
function withBareRecords(saved: object, fresh: object): object {
  const bare = Object.entries(fresh).filter(([, value]) => isRecord(value) && !Object.getPrototypeOf(value));
  const records = bare.map(([name]) => [name, Object.assign(emptyRecord(), Reflect.get(saved, name))]);
  return { ...saved, ...Object.fromEntries(records) };
}

function adviseIfFailed(ending: Extract<AgentEvent, { type: 'agent.turn_ended' }>): AgentEvent {
  const { outcome } = ending;
  return outcome.error ? { ...ending, outcome: { ...outcome, error: withRetryAdvice(outcome.error) } } : ending;
}

/** Connects an agent's driver to its process. */
export function connectAgent({ setup, saved, open, log, wireLog, onEvents }: ConnectOptions): AgentConnection {
  const { profile, cwd } = setup;
  const driver = drivers[profile.driver];
  let events: AgentEvent[] = [];
  let skipped = 0;
  let startingUp = saved?.startingUp ?? true;
  const previews = new Previews(setup, saved?.edits);
  const fresh = driver.initialState(setup);
  const recording = wireLog ? openWireLog(wireLog, setup) : undefined;

  const wire: Wire<object> = {
    setup,
    state: saved ? withBareRecords(saved.state, fresh) : fresh,
    emit(event) {
      if (event.type === 'agent.ready' || event.type === 'agent.failed') startingUp = false;
      const checked = wellFormed(
        previews.fromDriver(event.type === 'agent.turn_ended' ? adviseIfFailed(event) : event),
      );
      if (checked) events.push(checked);
      else skip({ event: event.type }, 'it does not have the expected shape');
    },
    send(message) {
      const json = JSON.stringify(message);
      recording?.write('in', json);
      child.write(`${json}\n`);
    },
  };

  function flush() {
    const batch = events;
    events = [];
    if (batch.length > 0) onEvents(batch);
  }

  /** The hub's log outlives the session, so it gets none of the agent's words. */
  function skip(what: { event: string } | { bytes: number }, reason: string) {
    if (++skipped <= MAX_LOGGED_LINES)
      log.warn({ agent: profile.name, ...what, reason }, 'skipped a line of agent output');
  }

  function receive(line: string) {
    try {
      const message: unknown = JSON.parse(line);
      if (!isRecord(message)) throw new Error('not a JSON object');
      if (line.length > 2 * MAX_NESTING && nestsTooDeep(message))
        throw new Error(`nested over ${MAX_NESTING} levels deep`);
      recording?.write('out', line);
      driver.receive(wire, message);
    } catch (error) {
      if (!line.trim()) return;
      const isText = error instanceof SyntaxError;
      if (isText) recording?.write('out', JSON.stringify(line));
      skip({ bytes: Buffer.byteLength(line) }, isText ? 'not JSON' : messageOf(error));
    }
  }

  /** An old release may not know our arguments, and then exits before it can say which it is. */
  async function explain(exit: Exit): Promise<Failure> {
    const mayBeOld = startingUp && exit.cause === 'exited' && profile.driver !== 'acp';
    const tooOld = mayBeOld && versionFailure(profile, (await runAgentCommand(profile, ['--version'])).stdout);
    return tooOld || exitFailure(profile, cwd, exit, !startingUp);
  }

  const { args, env } = driver.launch(setup);
  const launch = {
    command: profile.command,
    args: [...profile.args, ...args],
    env: { ...profile.inherited, ...env, ...profile.env },
    cwd,
  };
  const child = open(launch, (stream, lines) => {
    for (const line of linesOf(lines)) {
      if (stream === 'stdout') receive(line);
      else driver.receiveLog?.(wire, line);
    }
    flush();
  });
  if (!saved) driver.open(wire);
  setTimeout(compileChecks, 5);

  return {
    command(command) {
      try {
        if (command.type === 'cancel') previews.open = [];
        driver.command(
          wire,
          command.type === 'answer' ? { ...command, askId: previews.answered(command.askId) } : command,
        );
      } catch (error) {
        const message = `${profile.name} could not be sent a ${command.type}: ${messageOf(error)}. Try again.`;
        wire.emit({ type: 'agent.failed', error: { code: ErrorCode.internal, message } });
      }
      flush();
    },
    save: () => ({ state: wire.state, startingUp, edits: previews.open }),
    renewAsk(askId) {
      const renewal = previews.renew(askId);
      if (renewal.length > 0) onEvents(renewal);
      return renewal.length > 0;
    },
    end() {
      startingUp = false;
      return child.end();
    },
    neverReady: () => startTimeout(profile, child.stderr()),
    exited: child.exited.finally(recording?.close).then(explain),
  };
}
