import type { acp } from '@acphub/protocol';
import { refusal } from '../failures.ts';
import { request } from '../requests.ts';
import { effortChoice, selectOption } from '../vocabulary.ts';
import { GUARDED } from './sandbox.ts';
import type { CodexState, CodexWire, Note, Response, Settings, ThreadOpened } from './wire.ts';

const mode = (value: string, name: string, description: string, sandbox: string, approvalPolicy = 'on-request') => ({
  choice: { value, name, description },
  permissions: { sandboxPolicy: { type: sandbox }, approvalPolicy },
});

// Codex's own plan mode blocks nothing, so ours adds the read-only sandbox.
const MODES = [
  mode('read-only', 'Read only', 'Asks before it edits or leaves the sandbox', 'readOnly'),
  mode('auto', 'Workspace', 'Edits and runs commands inside the folder, and asks for more', 'workspaceWrite'),
  mode('full-access', 'Full access', 'No sandbox, and never asks', 'dangerFullAccess', 'never'),
  mode('plan', 'Plan', 'Explores and proposes a plan, changing nothing', 'readOnly'),
];

export function adoptThreadSettings(state: CodexState, opened: ThreadOpened) {
  const { thread, model, reasoningEffort, sandbox, approvalPolicy, activePermissionProfile: profile } = opened;
  const mode =
    MODES.find(({ permissions }) => permissions.sandboxPolicy.type === sandbox.type)?.choice.value ?? 'custom';
  const permissions = profile
    ? { permissions: profile.id, approvalPolicy }
    : { sandboxPolicy: sandbox, approvalPolicy };
  state.threadId = thread.id;
  state.configured = { mode, permissions };
  state.settings = withValidEffort(state, { mode, model, effort: reasoningEffort ?? undefined });
}

const modelOf = ({ models }: CodexState, id: string) => models.find((model) => model.id === id);

function withValidEffort(state: CodexState, settings: Settings): Settings {
  const model = modelOf(state, settings.model);
  const valid = model?.supportedReasoningEfforts.some(({ reasoningEffort }) => reasoningEffort === settings.effort);
  return valid === false ? { ...settings, effort: undefined } : settings;
}

export function optionsOf(state: CodexState): acp.SessionConfigOption[] {
  const { settings, models } = state;
  const model = modelOf(state, settings.model);
  const effort = settings.effort ?? model?.defaultReasoningEffort;
  const efforts = model?.supportedReasoningEfforts.map((each) => effortChoice(each.reasoningEffort, each.description));
  return [
    selectOption(
      'mode',
      settings.mode,
      MODES.map(({ choice }) => choice),
    ),
    selectOption(
      'model',
      settings.model,
      models.map(({ id, displayName, description }) => ({ value: id, name: displayName, description })),
    ),
    ...(effort && efforts ? [selectOption('effort', effort, efforts)] : []),
  ];
}

/** Sent with every turn, because a resumed thread keeps whichever it had last. */
export const collaborationMode = ({ mode, model, effort }: Settings) => ({
  mode: mode === 'plan' ? 'plan' : 'default',
  settings: { model, reasoning_effort: effort ?? null, developer_instructions: null },
});

function permissionsFor({ state, setup }: CodexWire, mode: string) {
  if (mode === state.configured?.mode) return state.configured.permissions;
  const preset = MODES.find(({ choice }) => choice.value === mode)?.permissions;
  const writes = preset?.sandboxPolicy.type === 'workspaceWrite';
  if (state.guarded && preset && preset.sandboxPolicy.type !== 'dangerFullAccess') {
    return { permissions: writes ? GUARDED.workspace : GUARDED.readOnly, approvalPolicy: preset.approvalPolicy };
  }
  if (!writes) return preset;
  return { ...preset, sandboxPolicy: { ...preset.sandboxPolicy, writableRoots: setup.additionalDirectories } };
}

export function remember({ state: { threadId, modeBeforePlan, remembered }, emit }: CodexWire) {
  emit({ type: 'memory_changed', memory: { conversationId: remembered ? threadId : undefined, modeBeforePlan } });
}

type ConfigureNote = Extract<Note, { for: 'configure' }>;

/** The change counts at once, so that a prompt which follows it closely carries it too. */
export function configure(
  wire: CodexWire,
  change: Partial<Settings>,
  note: Pick<ConfigureNote, 'ticket' | 'andStart'>,
) {
  const { state } = wire;
  const previous = state.settings;
  state.settings = withValidEffort(state, { ...previous, ...change });
  const params = {
    threadId: state.threadId,
    collaborationMode: collaborationMode(state.settings),
    ...(change.mode && permissionsFor(wire, change.mode)),
  };
  request(wire, 'thread/settings/update', params, { for: 'configure', previous, ...note });
}

export function settleConfigure(wire: CodexWire, { ticket, previous }: ConfigureNote, { error }: Response) {
  const { state, setup, emit } = wire;
  if (error) state.settings = previous;
  // Entering plan mode again after a restart must not forget where it was first entered from.
  const modeBeforePlan = state.settings.mode === 'plan' ? (state.modeBeforePlan ?? previous.mode) : undefined;
  if (state.settings.mode !== previous.mode && modeBeforePlan !== state.modeBeforePlan) {
    state.modeBeforePlan = modeBeforePlan;
    remember(wire);
  }
  emit({ type: 'agent.options', options: optionsOf(state) });
  if (ticket) emit({ type: 'agent.configured', ticket, error: error && refusal(setup.profile, error.message) });
}
