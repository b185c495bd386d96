import { type Answer, type Field, type FormValues, fieldsOf, type QuestionAsk } from '@acphub/client';
import { useState } from 'react';
import { useAction } from '../hub/use-action.ts';
import { Choice, Form, Labelled } from '../ui/Form.tsx';
import { useUnsent } from './unsent.ts';

/** By field: its text, or its chosen options. */
type Entered = Record<string, string[]>;

const isNumeric = ({ type }: Field) => type === 'number' || type === 'integer';
const isTyped = ({ type, choices }: Field) => !choices && type !== 'boolean';
const isSingleChoice = ({ type, choices }: Field) => choices !== undefined && type !== 'array' && type !== 'boolean';

function shownIn(field: Field, entered: Entered): string[] {
  if (Object.hasOwn(entered, field.name)) return entered[field.name] ?? [];
  if (field.type === 'boolean') return field.default === true ? ['yes'] : [];
  const defaults = [field.default ?? []].flat().map(String);
  return defaults.filter((value) => field.choices?.some((choice) => choice.const === value) ?? true);
}

function valuesOf(fields: Field[], entered: Entered): FormValues {
  const values: FormValues = {};
  for (const field of fields) {
    const given = shownIn(field, entered).filter(Boolean);
    const [first] = given;
    if (field.type === 'boolean') values[field.name] = first !== undefined;
    else if (first !== undefined)
      values[field.name] = field.type === 'array' ? given : isNumeric(field) ? Number(first) : first;
  }
  return values;
}

/** What was typed, with each field's title if there is more than one. */
function wordsOf(fields: Field[], entered: Entered): string {
  const typed = fields.filter((field) => isTyped(field) && entered[field.name]?.[0]?.trim());
  return typed.map(({ name, title }) => `${typed.length > 1 ? `${title}: ` : ''}${entered[name]}`).join('\n');
}

/** A question's "Other" stands in place of its single choice, so filling in either empties the other. */
const alternativeTo = (field: Field, fields: Field[]) =>
  fields.find((other) =>
    isSingleChoice(field)
      ? other.name === `${field.name}_other`
      : isSingleChoice(other) && field.name === `${other.name}_other`,
  );

interface InputProps {
  field: Field;
  question: string;
  value: string[];
  onChange(value: string[]): void;
}

function Input({ field, question, value, onChange }: InputProps) {
  const { name, type, title, required, secret } = field;
  const description = field.description === question ? undefined : field.description;
  const choices = type === 'boolean' ? [{ const: 'yes', title: 'Yes', description: undefined }] : field.choices;
  if (!choices) {
    const kind = secret ? 'password' : isNumeric(field) ? 'number' : 'text';
    return (
      <Labelled label={title} hint={description}>
        {(id) => (
          <input
            id={id}
            name={name}
            type={kind}
            step={type === 'number' ? 'any' : undefined}
            required={required}
            value={value.join()}
            onChange={({ target }) => onChange([target.value])}
            autoComplete="off"
          />
        )}
      </Labelled>
    );
  }
  const single = isSingleChoice(field);
  const toggled = (option: string) =>
    choices.map((choice) => choice.const).filter((each) => value.includes(each) !== (each === option));
  return (
    <fieldset className="choices">
      <legend>{description ?? title}</legend>
      {choices.map((choice) => (
        <Choice
          key={choice.const}
          label={choice.title}
          hint={choice.description}
          type={single ? 'radio' : 'checkbox'}
          name={name}
          value={choice.const}
          checked={value.includes(choice.const)}
          onChange={() => onChange(single ? [choice.const] : toggled(choice.const))}
          required={single && required}
        />
      ))}
    </fieldset>
  );
}

interface Props {
  sessionId: string;
  ask: QuestionAsk;
  answer(answer: Answer): Promise<unknown>;
}

export function QuestionForm({ sessionId, ask, answer }: Props) {
  const { run } = useAction({ contested: true });
  const { unsent, write, submit } = useUnsent(sessionId, ask.id);
  // A secret is never stored, nor moved to the prompt box.
  const [secrets, setSecrets] = useState<Entered>({});
  const fields = fieldsOf(ask);
  const entered = { ...unsent?.values, ...secrets };

  function change(field: Field, value: string[]) {
    const alternative = alternativeTo(field, fields);
    const next = Object.entries({ ...entered, [field.name]: value, ...(alternative && { [alternative.name]: [] }) });
    const isSecret = ([name]: [string, unknown]) => fields.some((each) => each.name === name && each.secret);
    const values = Object.fromEntries(next.filter((each) => !isSecret(each)));
    setSecrets(Object.fromEntries(next.filter(isSecret)));
    write({ text: wordsOf(fields, values), values });
  }

  const reply = (given: Answer) => submit(() => answer(given));
  async function accept() {
    const content = valuesOf(fields, entered);
    if (Object.keys(content).length === 0) throw new Error('Choose or write an answer, or press Skip.');
    await reply({ action: 'accept', content });
  }
  return (
    <Form
      submit="Answer"
      cancel="Skip"
      contested
      onSubmit={accept}
      onCancel={() => run(() => reply({ action: 'decline' }))}
    >
      {fields.map((field) => (
        <Input
          key={field.name}
          field={field}
          question={ask.message}
          value={shownIn(field, entered)}
          onChange={(value) => change(field, value)}
        />
      ))}
    </Form>
  );
}
