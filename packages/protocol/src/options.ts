import type {
  SessionConfigOption,
  SessionConfigSelectOption,
  SessionModeState,
} from '@agentclientprotocol/sdk/unstable';

export type OptionValue = string | boolean;
export type SelectOption = Extract<SessionConfigOption, { type: 'select' }>;

export const choicesOf = (option: SelectOption): SessionConfigSelectOption[] =>
  option.options.flatMap((entry) => ('group' in entry ? entry.options : entry));

export const accepts = (option: SessionConfigOption, value: OptionValue): boolean =>
  option.type === 'boolean' ? typeof value === 'boolean' : choicesOf(option).some((choice) => choice.value === value);

export const withValue = (options: SessionConfigOption[], id: string, value: OptionValue): SessionConfigOption[] =>
  options.map((option) => (option.id === id ? ({ ...option, currentValue: value } as SessionConfigOption) : option));

export const modeOption = (options: SessionConfigOption[]): SelectOption | undefined =>
  options.find(
    (option): option is SelectOption => option.type === 'select' && (option.category ?? option.id) === 'mode',
  );

/** ACP's older form of the mode option. */
export function modesOf(options: SessionConfigOption[]): SessionModeState | undefined {
  const option = modeOption(options);
  if (!option) return undefined;
  return {
    currentModeId: option.currentValue,
    availableModes: choicesOf(option).map(({ value, name, description }) => ({ id: value, name, description })),
  };
}
