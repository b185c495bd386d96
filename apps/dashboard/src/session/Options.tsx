import { type acp, atLeast, choicesOf, type OptionValue } from '@acphub/client';
import { useHub } from '../hub/context.ts';
import { useAction } from '../hub/use-action.ts';
import { useSession, useSessionState } from './context.ts';

function shownValue(option: acp.SessionConfigOption): string {
  if (option.type === 'boolean') return `${option.name} ${option.currentValue ? 'on' : 'off'}`;
  return choicesOf(option).find(({ value }) => value === option.currentValue)?.name ?? option.currentValue;
}

function Picker({ option, labelled }: { option: acp.SessionConfigOption; labelled?: boolean }) {
  const session = useSession();
  const { online } = useHub();
  const { run } = useAction();
  const set = (value: OptionValue) => run(() => session.configure(option.id, value));
  if (option.type === 'boolean') {
    return (
      <label className="check">
        <input
          type="checkbox"
          checked={option.currentValue}
          disabled={!online}
          onChange={({ target }) => set(target.checked)}
        />
        {option.name}
      </label>
    );
  }
  const choices = choicesOf(option);
  return (
    <label className="field" title={option.name}>
      {labelled && <span>{option.name}</span>}
      <select
        aria-label={option.name}
        value={option.currentValue}
        disabled={!online}
        onChange={({ target }) => set(target.value)}
      >
        {!choices.some(({ value }) => value === option.currentValue) && <option>{option.currentValue}</option>}
        {choices.map(({ value, name, description }) => (
          <option key={value} value={value} title={description ?? undefined}>
            {name}
          </option>
        ))}
      </select>
    </label>
  );
}

/** The mode, the model and whatever else the agent lets one set. */
export function Options({ labelled }: { labelled?: boolean }) {
  const mayChange = atLeast(useHub().person, 'approver');
  return (
    <div className="options">
      {useSessionState().options.map((option) =>
        mayChange ? (
          <Picker key={option.id} option={option} labelled={labelled} />
        ) : (
          <span key={option.id} className="tag" title={option.name}>
            {shownValue(option)}
          </span>
        ),
      )}
    </div>
  );
}
