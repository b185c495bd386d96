import { type acp, modesOf, type OptionValue, type SessionState } from '@acphub/protocol';
import type { Audience } from './audience.ts';

const SWITCH = [
  { value: 'true', name: 'On' },
  { value: 'false', name: 'Off' },
];

/** A client without boolean options gets each as a choice of two. */
export const optionsFor = (options: acp.SessionConfigOption[], { booleans }: Audience): acp.SessionConfigOption[] =>
  options.map((option) =>
    option.type === 'boolean' && !booleans
      ? { ...option, type: 'select', currentValue: String(option.currentValue), options: SWITCH }
      : option,
  );

export function optionValueFrom(options: acp.SessionConfigOption[], optionId: string, value: OptionValue): OptionValue {
  const isSwitch = options.some(({ id, type }) => id === optionId && type === 'boolean');
  return isSwitch && (value === 'true' || value === 'false') ? value === 'true' : value;
}

/** The part that the responses to `session/new`, `session/load` and `session/resume` share. */
export const settingsFor = ({ options }: SessionState, audience: Audience) => ({
  modes: modesOf(options),
  configOptions: optionsFor(options, audience),
});
