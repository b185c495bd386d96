import type { acp } from '@acphub/protocol';
import type { AgentCommand } from '../driver.ts';
import { commandsOffered, effortChoice, selectOption } from '../vocabulary.ts';
import { type ClaudeState, type ClaudeWire, control, type SlashCommand } from './wire.ts';

const MODES: acp.SessionConfigSelectOption[] = [
  { value: 'default', name: 'Ask', description: 'Asks before edits and commands' },
  { value: 'acceptEdits', name: 'Accept edits', description: 'Edits files without asking' },
  { value: 'plan', name: 'Plan', description: 'Explores and proposes a plan, changing nothing' },
  { value: 'auto', name: 'Auto', description: 'A model decides what needs your approval' },
  { value: 'dontAsk', name: "Don't ask", description: 'Refuses whatever is not already allowed' },
  { value: 'bypassPermissions', name: 'Bypass permissions', description: 'Never asks' },
];

export function optionsOf({ state: { models, settings }, setup }: ClaudeWire): acp.SessionConfigOption[] {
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
    selectOption('model', settings.model, modelChoices),
    ...(settings.effort && efforts.length > 0 ? [selectOption('effort', settings.effort, efforts)] : []),
  ];
}

/** Asks which model and effort are in force: settings files, a resume and slash commands all change them. */
export const readSettings = (wire: ClaudeWire, ticket?: string) =>
  control(wire, { subtype: 'get_settings' }, { for: 'settings', ticket });

export function applySettings({ models, settings }: ClaudeState, applied?: { model?: string; effort?: string | null }) {
  if (!applied?.model) return;
  const aliases = models.filter(({ resolvedModel }) => resolvedModel === applied.model).map(({ value }) => value);
  if (!aliases.includes(settings.model)) settings.model = aliases[0] ?? applied.model;
  settings.resolvedModel = applied.model;
  settings.effort = applied.effort ?? undefined;
}

export function noteMode(wire: ClaudeWire, mode: string | undefined) {
  if (!mode || mode === wire.state.settings.mode) return;
  wire.state.settings.mode = mode;
  wire.emit({ type: 'agent.options', options: optionsOf(wire) });
}

export function configure(wire: ClaudeWire, { ticket, optionId, value }: Extract<AgentCommand, { type: 'configure' }>) {
  const request =
    optionId === 'mode'
      ? { subtype: 'set_permission_mode', mode: value }
      : optionId === 'model'
        ? { subtype: 'set_model', model: value }
        : { subtype: 'apply_flag_settings', settings: { effortLevel: value } };
  control(wire, request, { for: 'configure', ticket, optionId, value });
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
