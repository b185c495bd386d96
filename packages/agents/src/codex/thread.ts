// Codex lets one process write a thread. So between turns the driver lets go of it, and a terminal can go on with it.
import { ErrorCode, type Failure, headline, sameJson } from '@acphub/protocol';
import { asText } from '../event-builders.ts';
import { agentFailure, refusal } from '../failures.ts';
import { modeBeforePlan } from '../option-builders.ts';
import { request } from '../requests.ts';
import { modeOf } from './modes.ts';
import { updateThread, withValidEffort } from './settings.ts';
import { type CodexWire, emitMemory, type Response, type ThreadOpened, type ThreadStep } from './wire.ts';

function threadParams({ state, setup: { cwd, additionalDirectories } }: CodexWire) {
  const { default_permissions: profile, sandbox_workspace_write: table } = state.config;
  // These replace the roots that Codex would take from the user's sandbox table, so those are named too.
  const roots = [cwd, ...((!profile && table?.writable_roots) || []), ...additionalDirectories];
  return {
    cwd,
    config: state.threadConfig,
    runtimeWorkspaceRoots: additionalDirectories.length > 0 ? roots : undefined,
  };
}

export function openThread(wire: CodexWire) {
  const { state, setup } = wire;
  const threadId = state.threadId ?? asText(setup.memory?.conversationId);
  if (!threadId) return request(wire, 'thread/start', threadParams(wire), { for: 'thread' });
  const method = setup.memory?.fork && !state.threadId ? 'thread/fork' : 'thread/resume';
  const permissions = state.repairing ? ':read-only' : undefined;
  const lastTurnId = method === 'thread/fork' ? state.lastTurn : undefined;
  request(
    wire,
    method,
    { ...threadParams(wire), threadId, excludeTurns: true, permissions, lastTurnId },
    { for: 'thread' },
  );
}

function adoptSettings(wire: CodexWire, opened: ThreadOpened) {
  const { state } = wire;
  state.configured ??= modeOf(opened);
  const { mode } = state.configured;
  state.modeBeforePlan = modeBeforePlan(wire, mode);
  const { model, reasoningEffort, serviceTier } = opened;
  state.settings = withValidEffort(state, {
    mode,
    model,
    effort: reasoningEffort ?? undefined,
    tier: serviceTier ?? undefined,
  });
}

/** Whether Codex refused to open a thread because another process is writing it. */
export const isHeldElsewhere = (refusal: string): boolean => refusal.includes('already has an active writer');

function openingFailure({ setup: { profile } }: CodexWire, message: string): Failure {
  if (!isHeldElsewhere(message)) return agentFailure(profile, 'start', message);
  const remedy = 'Leave it there, then send the prompt again: its turns will be taken up here.';
  return {
    code: ErrorCode.conflict,
    message: `This conversation is open in another ${profile.name}, such as a terminal's. ${remedy}`,
  };
}

function failToOpen(wire: CodexWire, message: string) {
  const { state, emit } = wire;
  if (/is closing/.test(message)) return openThread(wire);
  if (message.includes('Could not load saved permission profile') && !state.repairing) {
    state.repairing = true;
    return request(wire, 'thread/start', { ...threadParams(wire), ephemeral: true }, { for: 'own_choice' });
  }
  emit({
    type: 'agent.failed',
    error: openingFailure(wire, message),
    forgotten: message.startsWith('no rollout found'),
  });
}

function opened(wire: CodexWire, result: ThreadOpened) {
  const { state, emit } = wire;
  const { id, path, name } = result.thread;
  if (!state.threadId) adoptSettings(wire, result);
  state.threadId = id;
  state.rollout = path ?? undefined;
  if (name) emit({ type: 'titled', title: headline(name) });
  if (state.remembered) emitMemory(wire);
  // A thread that is loaded again has its saved settings, which a terminal may have changed.
  const { mode, ...rest } = state.settings;
  const unchanged = mode === state.configured?.mode && sameJson(modeOf(result), state.configured);
  if (state.ready || state.repairing) updateThread(wire, unchanged ? rest : state.settings, { for: 'thread_settings' });
  state.repairing = false;
}

/** Says whether the thread is now open, with its settings. */
export function continueThread(wire: CodexWire, step: ThreadStep, { result, error }: Response): boolean {
  const { state, setup, emit } = wire;
  if (step === 'terminals') {
    const idle = !state.turn && Object.keys(state.sent).length === 0;
    if (!idle || state.released || (result as { data: unknown[] } | undefined)?.data.length !== 0) return false;
    state.released = true;
    request(wire, 'thread/unsubscribe', { threadId: state.threadId });
  } else if (error && step === 'thread_settings')
    emit({ type: 'agent.failed', error: refusal(setup.profile, error.message) });
  else if (error) failToOpen(wire, error.message);
  else if (step === 'own_choice') {
    state.configured = modeOf(result as ThreadOpened);
    request(wire, 'thread/unsubscribe', { threadId: (result as ThreadOpened).thread.id });
    openThread(wire);
  } else if (step === 'thread') opened(wire, result as ThreadOpened);
  return step !== 'terminals' && !error && !Object.values(state.sent).some((note) => note.for.startsWith('thread'));
}

/** Lets go of the thread, unless that would end something: a command, an MCP server, a subagent or a grant. */
export function releaseThreadIfIdle(wire: CodexWire) {
  const { threadId, pinned, remembered, released, subagents } = wire.state;
  if (!remembered || released || pinned || Object.keys(subagents).length > 0) return;
  request(wire, 'thread/backgroundTerminals/list', { threadId }, { for: 'terminals' });
}
