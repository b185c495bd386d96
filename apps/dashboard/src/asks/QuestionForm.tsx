import { type Answer, type Field, type FormValues, fieldsOf, type QuestionAsk } from '@acphub/client';
import type { SyntheticEvent } from 'react';
import { useAction } from '../hub/use-action.ts';
import { Choice, Form, Labelled } from '../ui/Form.tsx';
import { toastIfLost } from './use-answer.ts';

const isNumeric = ({ type }: Field) => type === 'number' || type === 'integer';

function valuesOf(fields: Field[], form: FormData): FormValues {
  const values: FormValues = {};
  for (const field of fields) {
    const given = form.getAll(field.name).map(String).filter(Boolean);
    const [first] = given;
    if (field.type === 'boolean') values[field.name] = first !== undefined;
    else if (first !== undefined)
      values[field.name] = field.type === 'array' ? given : isNumeric(field) ? Number(first) : first;
  }
  return values;
}

function Input({ field, question }: { field: Field; question: string }) {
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
            defaultValue={field.default === undefined ? undefined : String(field.default)}
            autoComplete="off"
          />
        )}
      </Labelled>
    );
  }
  const single = type !== 'array' && type !== 'boolean';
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
          defaultChecked={field.default === true || [field.default].flat().includes(choice.const)}
          required={single && required}
        />
      ))}
    </fieldset>
  );
}

/** A question's "Other" stands in place of its single choice, so filling in either empties the other. */
function keepOneAnswer({ target, currentTarget: form }: SyntheticEvent<HTMLFormElement>) {
  const { name, type } = target as HTMLInputElement;
  for (const input of form.querySelectorAll('input')) {
    if (type === 'radio' && input.name === `${name}_other`) input.value = '';
    else if (input.type === 'radio' && name === `${input.name}_other`) input.checked = false;
  }
}

export function QuestionForm({ ask, answer }: { ask: QuestionAsk; answer(answer: Answer): Promise<unknown> }) {
  const { run } = useAction();
  const fields = fieldsOf(ask);
  async function submit(form: FormData) {
    const content = valuesOf(fields, form);
    if (Object.keys(content).length === 0) throw new Error('Choose or write an answer, or press Skip.');
    await answer({ action: 'accept', content }).catch(toastIfLost);
  }
  return (
    <Form
      onInput={keepOneAnswer}
      submit="Answer"
      cancel="Skip"
      onSubmit={submit}
      onCancel={() => run(() => answer({ action: 'decline' }).catch(toastIfLost))}
    >
      {fields.map((field) => (
        <Input key={field.name} field={field} question={ask.message} />
      ))}
    </Form>
  );
}
