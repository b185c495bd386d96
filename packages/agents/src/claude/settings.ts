import { type acp, type OptionValue, standingWarning, topicWarning } from '@acphub/protocol';
import type { AgentCommand } from '../driver.ts';
import { commandsOffered, SETTINGS } from '../event-builders.ts';
import { effortChoice, fastOption, modelOption, selectOption } from '../option-builders.ts';
import { readMcpStatus } from './mcp.ts';
import {
  type ClaudeState,
  type ClaudeWire,
  control,
  emitMemory,
  type SettingsReport,
  type SlashCommand,
} from './wire.ts';

const MODES: acp.SessionConfigSelectOption[] = [
  { value: 'default', name: 'Ask', description: 'Asks before edits and commands' },
  { value: 'acceptEdits', name: 'Accept edits', description: 'Edits files without asking' },
  { value: 'plan', name: 'Plan', description: 'Explores and proposes a plan, changing nothing' },
  { value: 'auto', name: 'Auto', description: 'A model decides what needs your approval' },
  { value: 'dontAsk', name: "Don't ask", description: 'Refuses whatever is not already allowed' },
  { value: 'bypassPermissions', name: 'Bypass permissions', description: 'Never asks' },
];

function optionsOf({ state: { models, settings, modelInUse }, setup }: ClaudeWire): acp.SessionConfigOption[] {
  const model = models.find(({ value }) => value === settings.model);
  const available: Record<string, boolean | undefined> = {
    auto: model?.supportsAutoMode ?? false,
    // Claude refuses this mode unless it was launched for it.
    bypassPermissions: setup.profile.args.some((arg) => arg.endsWith('dangerously-skip-permissions')),
  };
  const modes = MODES.filter(({ value }) => value === settings.mode || (available[value] ?? true));
  const modelChoices = models.map(({ value, displayName, description }) => ({ value, name: displayName, description }));
  const efforts = (model?.supportedEffortLevels ?? []).map((level) => effortChoice(level));
  return [
    selectOption('mode', settings.mode, modes),
    modelOption(settings.model, modelChoices, modelInUse),
    ...(settings.effort && efforts.length > 0 ? [selectOption('effort', settings.effort, efforts)] : []),
    ...(model?.supportsFastMode ? [fastOption(settings.fast ?? false, 'Faster answers, at a higher price')] : []),
  ];
}

/** Asks which model and effort are in force: settings files, a resume and slash commands all change them. */
export const readSettings = (wire: ClaudeWire, ticket?: string) =>
  control(wire, { subtype: 'get_settings' }, { for: 'settings', ticket });

function applySettings(state: ClaudeState, { applied, effective }: SettingsReport) {
  const { models, settings } = state;
  if (!applied?.model) return;
  const aliases = models.filter(({ resolvedModel }) => resolvedModel === applied.model).map(({ value }) => value);
  // "opusplan" and "sonnet" resolve to the same model, and only the user's settings tell which is meant.
  const meant = [state.ready ? settings.model : undefined, effective?.model].find(
    (name) => name && aliases.includes(name),
  );
  settings.model = meant ?? aliases[0] ?? applied.model;
  if (settings.resolvedModel !== applied.model) state.modelInUse = undefined;
  settings.resolvedModel = applied.model;
  settings.effort = applied.effort ?? undefined;
}

const announceOptions = (wire: ClaudeWire) => wire.emit({ type: 'agent.options', options: optionsOf(wire) });

export function receiveSettings(wire: ClaudeWire, report: SettingsReport, ticket?: string) {
  const { state, emit } = wire;
  applySettings(state, report);
  const mistakes = (report.errors ?? []).map(({ file = 'a settings file', path, message }) => {
    const lost = path ? `"${path}" is not in force` : 'None of it is in force, its deny rules included';
    return topicWarning(SETTINGS, `Claude found a mistake in ${file}`, `${message.replace(/\.$/, '')}. ${lost}.`);
  });
  for (const mistake of mistakes) emit(mistake);
  emit({ type: 'warnings_checked', topic: SETTINGS, keys: mistakes.map(({ key }) => key) });
  if (state.ready) announceOptions(wire);
  else {
    state.ready = true;
    readMcpStatus(wire);
    emit({ type: 'agent.ready', options: optionsOf(wire), steers: true, resumable: true });
  }
  if (ticket) emit({ type: 'agent.configured', ticket });
}

export function noteMode(wire: ClaudeWire, mode: string | undefined) {
  const { state } = wire;
  if (!mode || mode === state.settings.mode) return;
  state.settings.mode = mode;
  if (mode === 'plan') emitMemory(wire);
  else state.modeBeforePlan = mode;
  announceOptions(wire);
}

export function noteFastMode(wire: ClaudeWire, reported: string | undefined, why: string | undefined) {
  const { settings, models } = wire.state;
  const offered = models.some(({ value, supportsFastMode }) => value === settings.model && supportsFastMode);
  if (!reported || !offered || (reported !== 'off') === (settings.fast ?? false)) return;
  settings.fast = reported !== 'off';
  if (!settings.fast && why) wire.emit(standingWarning('Fast mode is not available', why.replaceAll('_', ' ')));
  announceOptions(wire);
}

const withoutSuffix = (model: string | undefined) => model?.replace(/\[.*\]$/, '');

export function noteModelInUse(wire: ClaudeWire, model: string) {
  const { state } = wire;
  const inUse = model === withoutSuffix(state.settings.resolvedModel) ? undefined : model;
  if (inUse === state.modelInUse) return;
  state.modelInUse = inUse;
  announceOptions(wire);
}

/** A proxy may call the chosen model something else, so only a name that Claude lists counts as another model. */
export function noteAnsweringModel(wire: ClaudeWire, model: string | undefined) {
  const { state } = wire;
  if (!model || model === state.modelInUse || !state.settings.resolvedModel) return;
  if (![state.settings, ...state.models].some(({ resolvedModel }) => withoutSuffix(resolvedModel) === model)) return;
  noteModelInUse(wire, model);
  if (state.modelInUse) wire.emit({ ...standingWarning(`Claude is answering with ${model}`), severity: 'info' });
}

function requestFor(optionId: string, value: OptionValue) {
  if (optionId === 'mode') return { subtype: 'set_permission_mode', mode: value };
  if (optionId === 'model') return { subtype: 'set_model', model: value };
  return { subtype: 'apply_flag_settings', settings: { [optionId === 'fast' ? 'fastMode' : 'effortLevel']: value } };
}

export function configure(wire: ClaudeWire, { ticket, optionId, value }: Extract<AgentCommand, { type: 'configure' }>) {
  // Claude keeps the flag when it turns fast mode off by itself, and ignores a value that the flag already has.
  if (optionId === 'fast' && value) control(wire, requestFor(optionId, false));
  control(wire, requestFor(optionId, value), { for: 'configure', ticket, optionId, value });
}

export function offerCommands(wire: ClaudeWire, commands: SlashCommand[]) {
  const offered = commands
    .filter(({ name }) => !name.startsWith('__'))
    .map(({ name, description = '', argumentHint }) => ({
      name,
      description,
      input: argumentHint ? { hint: String(argumentHint) } : undefined,
    }));
  wire.emit(commandsOffered(offered));
}
