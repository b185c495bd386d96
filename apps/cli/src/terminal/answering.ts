import { type Answer, type Ask, type FormValues, fieldsOf } from '@acphub/client';
import { parseValue } from './asks.ts';
import { visible } from './output.ts';

/** How far a person has got with a question. */
export interface Progress {
  askId: string;
  field: number;
  content: FormValues;
}

const EXPECTED = new Map([
  ['integer', 'a whole number'],
  ['number', 'a number'],
  ['boolean', 'yes or no'],
]);

const progressOn = (ask: Ask, progress?: Progress): Progress =>
  progress?.askId === ask.id ? progress : { askId: ask.id, field: 0, content: {} };

const numbered = (names: string[]) => names.map((name, index) => visible(`${index + 1}. ${name}`));

const fieldAt = (ask: Ask, progress?: Progress) =>
  ask.kind === 'question' ? fieldsOf(ask)[progressOn(ask, progress).field] : undefined;

/** The field for words of one's own that follows a list of choices. One line answers both. */
function otherAt(ask: Ask, progress?: Progress) {
  const [field, next] = ask.kind === 'question' ? fieldsOf(ask).slice(progressOn(ask, progress).field) : [];
  return field?.choices && !field.required && next?.title === 'Other' && !next.choices && !next.secret
    ? next
    : undefined;
}

export const wantsSecret = (ask: Ask, progress?: Progress): boolean => fieldAt(ask, progress)?.secret ?? false;

export function choiceLines(ask: Ask, progress?: Progress): string[] {
  if (ask.kind === 'permission') return numbered(ask.options.map(({ name }) => name));
  const field = fieldAt(ask, progress);
  if (!field) return [];
  const label = field.description === ask.message ? field.title : (field.description ?? field.title);
  const enter = field.default !== undefined ? ` (Enter: ${field.default})` : field.required ? '' : ' (Enter skips)';
  return [
    visible(label + enter),
    ...numbered(field.choices?.map(({ title }) => title) ?? []),
    ...(otherAt(ask, progress) ? ['Or answer in your own words.'] : []),
  ];
}

/** What to tell a person whose line `applyLine` did not accept. */
export function whyNoAnswer(ask: Ask, progress?: Progress): string {
  const field = fieldAt(ask, progress);
  if (!field || field.choices) return 'That is none of the choices. Type a number.';
  return `This needs ${EXPECTED.get(field.type) ?? 'an answer'}.`;
}

/** What a typed line does to an ask: answers it, moves on to its next field, or nothing. */
export function applyLine(ask: Ask, line: string, earlier?: Progress): { answer?: Answer; progress?: Progress } {
  if (ask.kind === 'permission') {
    const [, place, message] = /^(\d+)(?:\s+(.+))?$/s.exec(line) ?? [];
    const option = ask.options[Number(place) - 1];
    if (!option || (message && !option.kind.startsWith('reject'))) return {};
    return { answer: { action: 'select', optionId: option.optionId, message } };
  }
  const fields = fieldsOf(ask);
  const progress = progressOn(ask, earlier);
  const other = otherAt(ask, progress);
  const asked = fields[progress.field];
  const field = other && /[^\d\s,]/.test(line) && asked && parseValue(asked, line) === undefined ? other : asked;
  const value = field && (line ? parseValue(field, line) : field.default);
  if (field && value === undefined && (line || field.required)) return {};
  const content = field && value !== undefined ? { ...progress.content, [field.name]: value } : progress.content;
  const next = progress.field + (other ? 2 : 1);
  if (next < fields.length) return { progress: { ...progress, field: next, content } };
  return { answer: Object.keys(content).length > 0 ? { action: 'accept', content } : { action: 'decline' } };
}
