import type { acp, OptionValue } from '@acphub/protocol';
import { refusal } from '../failures.ts';
import { effortChoice, fastOption, modelOption, selectOption } from '../option-builders.ts';
import { request } from '../requests.ts';
import { modeChoices, permissionsFor } from './modes.ts';
import { type CodexState, type CodexWire, emitMemory, type Note, type Response, type Settings } from './wire.ts';

/** Codex's configuration calls this tier "fast". */
const FAST_TIER = 'priority';
const STANDARD_TIER = 'default';

const modelOf = ({ models }: CodexState, id: string) => models.find((model) => model.id === id);

export function withValidEffort(state: CodexState, settings: Settings): Settings {
  const model = modelOf(state, settings.model);
  const valid = model?.supportedReasoningEfforts.some(({ reasoningEffort }) => reasoningEffort === settings.effort);
  return valid === false ? { ...settings, effort: undefined } : settings;
}

function modeOptionOf(state: CodexState): acp.SessionConfigOption {
  const { turn, settings } = state;
  const choices = modeChoices(state);
  const inForce = turn?.mode !== settings.mode && choices.find(({ value }) => value === turn?.mode)?.name;
  if (!inForce) return selectOption('mode', settings.mode, choices);
  const labelled = choices.map((each) =>
    each.value === settings.mode ? { ...each, name: `${inForce} now, ${each.name} next turn` } : each,
  );
  return { ...selectOption('mode', settings.mode, labelled), description: `now ${turn?.mode}` };
}

export function optionsOf(state: CodexState): acp.SessionConfigOption[] {
  const { settings, models } = state;
  const model = modelOf(state, settings.model);
  const effort = settings.effort ?? model?.defaultReasoningEffort;
  const efforts = model?.supportedReasoningEfforts.map((each) => effortChoice(each.reasoningEffort, each.description));
  const modelChoices = models.map(({ id, displayName, description }) => ({
    value: id,
    name: displayName,
    description,
  }));
  // Each tier above the standard one is a switch: "fast", and whatever else the model has.
  const tiers = (model?.serviceTiers ?? []).map(({ id, name, description }) => {
    const option = fastOption(settings.tier === id, description);
    return id === FAST_TIER ? option : { ...option, id, name };
  });
  return [
    modeOptionOf(state),
    modelOption(settings.model, modelChoices, state.modelInUse),
    ...(effort && efforts ? [selectOption('effort', effort, efforts)] : []),
    ...tiers,
  ];
}

export const announceOptions = ({ state, emit }: CodexWire) =>
  emit({ type: 'agent.options', options: optionsOf(state) });

export function changeFor({ settings }: CodexState, optionId: string, value: OptionValue): Partial<Settings> {
  if (typeof value !== 'boolean') return { [optionId]: value };
  const tier = optionId === 'fast' ? FAST_TIER : optionId;
  return { tier: value ? tier : settings.tier === tier ? STANDARD_TIER : settings.tier };
}

/** Sent with every turn, because a resumed thread keeps whichever it had last. */
export const collaborationMode = ({ mode, model, effort }: Settings) => ({
  mode: mode === 'plan' ? 'plan' : 'default',
  settings: { model, reasoning_effort: effort ?? null, developer_instructions: null },
});

export function updateThread(wire: CodexWire, change: Partial<Settings>, note: Note) {
  const { state } = wire;
  const params = {
    threadId: state.threadId,
    collaborationMode: collaborationMode(state.settings),
    serviceTier: change.tier,
    ...(change.mode && permissionsFor(state, change.mode)),
  };
  request(wire, 'thread/settings/update', params, note);
}

type ConfigureNote = Extract<Note, { for: 'configure' }>;

/** The change counts at once, so that a prompt which follows it closely carries it too. */
export function configure(
  wire: CodexWire,
  change: Partial<Settings>,
  purpose: Pick<ConfigureNote, 'ticket' | 'andStart'>,
) {
  const { state } = wire;
  const previous = state.settings;
  state.settings = withValidEffort(state, { ...previous, ...change });
  updateThread(wire, change, { for: 'configure', previous, ...purpose });
}

export function settleConfigure(wire: CodexWire, { ticket, previous }: ConfigureNote, { error }: Response) {
  const { state, setup, emit } = wire;
  if (error) state.settings = previous;
  const { mode } = state.settings;
  if (mode !== previous.mode && mode === 'plan') emitMemory(wire);
  else if (mode !== previous.mode) state.modeBeforePlan = mode;
  announceOptions(wire);
  if (ticket) emit({ type: 'agent.configured', ticket, error: error && refusal(setup.profile, error.message) });
}
