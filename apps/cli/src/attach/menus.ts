// The panels that change a session: its options, and its queue.
import { type acp, choicesOf, heldPrompts, type QueuedPrompt, type Session } from '@acphub/client';
import { queueLine } from '../terminal/queue.ts';
import { type Choice, picker } from './picker.ts';
import type { App } from './view.ts';

const valuesOf = (option: acp.SessionConfigOption) =>
  option.type === 'select'
    ? choicesOf(option)
    : [
        { value: true, name: 'On', description: '' },
        { value: false, name: 'Off', description: '' },
      ];

export const valueName = (option: acp.SessionConfigOption): string =>
  valuesOf(option).find(({ value }) => value === option.currentValue)?.name ?? String(option.currentValue);

export function chooseValue(app: App, session: Session, option: acp.SessionConfigOption | undefined): void {
  if (!option) return app.showMessage('This agent has not offered that choice.');
  const choices = valuesOf(option).map(({ value, name, description }) => ({
    label: [name, description].filter(Boolean).join(' · '),
    isCurrent: value === option.currentValue,
    choose: () => session.configure(option.id, value),
  }));
  app.showPanel(picker(app, option.name, choices));
}

export function chooseOption(app: App, session: Session): void {
  const options = session.view
    .get()
    .state.options.toSorted((a, b) => Number(b.category === 'model') - Number(a.category === 'model'));
  if (options.length <= 1) return chooseValue(app, session, options[0]);
  const choices = options.map((option) => ({
    label: `${option.name}: ${valueName(option)}`,
    choose: () => chooseValue(app, session, option),
  }));
  app.showPanel(picker(app, 'Options', choices));
}

export function chooseQueued(app: App, session: Session, takeBack: (prompt: QueuedPrompt) => Promise<void>): void {
  const { state } = session.view.get();
  if (state.queue.length === 0) return app.showMessage('No prompt is waiting.');
  const actionsFor = (prompt: QueuedPrompt): Choice[] => [
    { label: 'Take it back to edit', choose: () => takeBack(prompt) },
    { label: 'Put it first', choose: () => session.movePrompt(prompt.id, 0) },
    { label: 'Withdraw it', choose: () => session.withdrawPrompt(prompt.id) },
  ];
  const choices = [
    ...(heldPrompts(state).length > 0 ? [{ label: 'Resume the held prompts', choose: () => session.resume() }] : []),
    ...state.queue.map((prompt) => ({
      label: queueLine(prompt, 200),
      choose: () => app.showPanel(picker(app, queueLine(prompt), actionsFor(prompt))),
    })),
  ];
  app.showPanel(picker(app, 'Queue', choices));
}
