import { stripVTControlCharacters } from 'node:util';
import type { Exit } from '@acphub/keeper';
import { ErrorCode, type Failure, RETRY_ADVICE } from '@acphub/protocol';
import { loginCommand, type Profile } from './profiles.ts';

export type Cause = 'auth' | 'quota' | 'overloaded' | 'context' | 'blocked' | 'environment' | 'start' | 'other';

export function causeOfStatus(status: number | null | undefined): Cause {
  if (status === 401) return 'auth';
  if (status === 429) return 'quota';
  return status === 529 || status === 503 ? 'overloaded' : 'other';
}

const API_KEYS = { claude: 'ANTHROPIC_API_KEY', codex: 'CODEX_API_KEY', acp: 'its API key' };

const SET_ENV = 'If your shell has the key, `acphub set SESSION env` gives it to a session.';

const sentence = (text: string) => text.trim().replace(/[^.!?]$/, '$&.');

/** A failure that the agent reported, in its own words, with what to do about it. */
export function agentFailure(profile: Profile, cause: Cause, detail: string): Failure {
  const { name, driver } = profile;
  const said = sentence(detail);
  switch (cause) {
    case 'auth': {
      const message = `${name} is not logged in: ${said} Log in with \`${loginCommand(profile)}\`, or put ${API_KEYS[driver]} in "agents.${name}.env" in config.json. ${SET_ENV}`;
      return { code: ErrorCode.authRequired, message };
    }
    case 'environment':
      return { code: ErrorCode.authRequired, message: `${name} lacks a variable: ${said} ${SET_ENV}` };
    case 'start':
      return { code: ErrorCode.internal, message: `${name} could not start: ${said} Fix that, then try again.` };
    case 'quota': {
      const remedy = 'Wait for the limit to reset, or choose another model.';
      return { code: ErrorCode.quotaExceeded, message: `${name} hit a rate or usage limit: ${said} ${remedy}` };
    }
    case 'overloaded':
      return { code: ErrorCode.overloaded, message: `${name}'s model is overloaded: ${said} Try again in a moment.` };
    case 'context': {
      const message = `${name} ran out of context: ${said} Send /compact, or start a new session.`;
      return { code: ErrorCode.internal, message };
    }
    case 'blocked':
      return {
        code: ErrorCode.internal,
        message: `One of ${name}'s hooks stopped the prompt: ${said} Change the prompt, or the hook.`,
      };
    case 'other':
      return { code: ErrorCode.internal, message: `${name} failed: ${said}` };
  }
}

export const withRetryAdvice = (failure: Failure): Failure => ({
  ...failure,
  message: `${failure.message} ${RETRY_ADVICE}`,
});

export const refusal = ({ name }: Profile, detail: string): Failure => ({
  code: ErrorCode.invalidParams,
  message: `${name} refused: ${sentence(detail)}`,
});

function withStderr(failure: Failure, stderr: string): Failure {
  const tail = stripVTControlCharacters(stderr).trim().split('\n').slice(-12).join('\n');
  return tail ? { ...failure, message: `${failure.message}\nIts last output on stderr:\n${tail}` } : failure;
}

export function startTimeout({ name }: Profile, stderr: string): Failure {
  const message = `${name} did not get ready in time. Check that its command runs in a terminal, or raise "timeouts.start" in config.json.`;
  return withStderr({ code: ErrorCode.internal, message }, stderr);
}

/** `wasReady` says that the agent had started for a session, and so may have had a turn to retry. */
export function exitFailure(profile: Profile, cwd: string, exit: Exit, wasReady = false): Failure {
  const failure = (message: string) => ({ code: ErrorCode.internal, message });
  const { name, command, install } = profile;
  const repoint = `set "agents.${name}.command" in config.json`;
  const remedy = wasReady ? RETRY_ADVICE : 'Check that its command runs in a terminal.';
  switch (exit.cause) {
    case 'no_folder':
      return failure(
        `${name} cannot start: the folder ${cwd} does not exist. Restore it, or name its new place with \`acphub path SESSION --set FOLDER\`.`,
      );
    case 'not_found':
      return failure(
        `${name} cannot start: the command "${command}" was not found. ` +
          `Install it${install ? ` with \`${install}\`` : ''}, or ${repoint}.`,
      );
    case 'not_started':
      return failure(`${name} cannot start "${command}": ${exit.detail}. Check that it can be run, or ${repoint}.`);
    case 'endless_line':
      return failure(`${name} was stopped: it wrote a line of over ${exit.detail}. ${remedy}`);
    case 'exited':
      return withStderr(failure(`${name} stopped unexpectedly (${exit.detail}). ${remedy}`), exit.stderr);
  }
}
