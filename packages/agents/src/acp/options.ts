import { type acp, isRecord, modeOption, type OptionValue, withValue } from '@acphub/protocol';
import type { AgentCommand } from '../driver.ts';
import { selectOption } from '../option-builders.ts';
import { request } from '../requests.ts';
import type { AcpState, AcpWire, SessionOpened } from './wire.ts';

export function optionsOf({ options: { native, derived } }: AcpState): acp.SessionConfigOption[] {
  const covered = ({ id }: acp.SessionConfigOption) =>
    native.some((option) => option.id === id || option.category === id);
  return [...derived.filter((option) => !covered(option)), ...native];
}

export function adoptOptions({ options }: AcpState, { configOptions, modes, models }: SessionOpened) {
  if (Array.isArray(configOptions)) options.native = configOptions.filter(isRecord) as acp.SessionConfigOption[];
  if (Array.isArray(modes?.availableModes)) {
    const choices = modes.availableModes.map(({ id, name, description }) => ({ value: id, name, description }));
    options.derived.push(selectOption('mode', modes.currentModeId, choices));
  }
  if (Array.isArray(models?.availableModels)) {
    const choices = models.availableModels.map(({ modelId, name, description }) => ({
      value: modelId,
      name,
      description,
    }));
    options.derived.push(selectOption('model', models.currentModelId, choices));
  }
}

/** A resume need not repeat the options. Their values are then unknown, so the session sets each of them again. */
export function assumeEarlierOptions({ state, setup: { memory, options } }: AcpWire) {
  const unset = options.map((option) => (option.type === 'select' ? { ...option, currentValue: '' } : option));
  state.options[memory?.nativeOptions ? 'native' : 'derived'] = unset;
}

/** Reports the options, with a new value for one of them if there is one. */
export function noteValue({ state, emit }: AcpWire, optionId?: string, value?: OptionValue) {
  const { options } = state;
  if (optionId !== undefined && value !== undefined) {
    options.native = withValue(options.native, optionId, value);
    options.derived = withValue(options.derived, optionId, value);
  }
  if (state.phase === 'open') emit({ type: 'agent.options', options: optionsOf(state) });
}

export const noteMode = (wire: AcpWire, modeId: string) =>
  noteValue(wire, modeOption(optionsOf(wire.state))?.id, modeId);

export function configure(wire: AcpWire, { ticket, optionId, value }: Extract<AgentCommand, { type: 'configure' }>) {
  const { sessionId, options } = wire.state;
  const note = { for: 'configure' as const, ticket, optionId, value };
  if (options.native.some(({ id }) => id === optionId)) {
    const type = typeof value === 'boolean' ? 'boolean' : undefined;
    request(wire, 'session/set_config_option', { sessionId, configId: optionId, type, value }, note);
  } else if (optionId === 'mode') request(wire, 'session/set_mode', { sessionId, modeId: value }, note);
  else request(wire, 'session/set_model', { sessionId, modelId: value }, note);
}
