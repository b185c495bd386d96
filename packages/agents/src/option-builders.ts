// The session options that drivers offer: mode, model, effort and fast mode.
import { type acp, modeOption, type SelectOption } from '@acphub/protocol';
import type { Wire } from './driver.ts';
import { asText } from './event-builders.ts';

const OPTION_KINDS = {
  mode: { name: 'Mode', category: 'mode' },
  model: { name: 'Model', category: 'model' },
  effort: { name: 'Effort', category: 'thought_level' },
};

/** A select option whose current value is always among its choices. */
export function selectOption(
  id: keyof typeof OPTION_KINDS,
  currentValue: string,
  choices: acp.SessionConfigSelectOption[],
): SelectOption {
  const listed = choices.some(({ value }) => value === currentValue);
  const options = listed ? choices : [...choices, { value: currentValue, name: currentValue }];
  return { type: 'select', id, ...OPTION_KINDS[id], currentValue, options };
}

export const fastOption = (currentValue: boolean, description?: string): acp.SessionConfigOption => ({
  type: 'boolean',
  id: 'fast',
  name: 'Fast mode',
  category: 'model_config',
  description,
  currentValue,
});

/** The model option, saying so if the agent is answering with another model than the chosen one. */
export function modelOption(chosen: string, choices: acp.SessionConfigSelectOption[], inUse?: string): SelectOption {
  if (!inUse) return selectOption('model', chosen, choices);
  const labelled = choices.map((each) =>
    each.value === chosen ? { ...each, name: `${each.name} (now ${inUse})` } : each,
  );
  return { ...selectOption('model', chosen, labelled), description: `now ${inUse}` };
}

/** The mode that approving a plan returns to, for an agent that has just started in `ownMode`. */
export function modeBeforePlan({ setup }: Wire<unknown>, ownMode: string): string | undefined {
  const candidates = [modeOption(setup.options)?.currentValue, asText(setup.memory?.modeBeforePlan), ownMode];
  return candidates.find((mode) => mode !== undefined && mode !== 'plan');
}

export const effortChoice = (value: string, description?: string): acp.SessionConfigSelectOption => ({
  value,
  name: value === 'xhigh' ? 'Extra high' : value.charAt(0).toUpperCase() + value.slice(1),
  description,
});
