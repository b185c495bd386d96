import type {
  ElicitationContentValue,
  ElicitationSchema,
  EnumOption,
  PermissionOption,
  ToolCallUpdate,
} from '@agentclientprotocol/sdk/unstable';
import { hubMeta } from './hub-meta.ts';
import { isTextOutput } from './tool-output.ts';

export interface PermissionAsk {
  kind: 'permission';
  id: string;
  sub?: string;
  toolCall: ToolCallUpdate;
  options: PermissionOption[];
  /** The proposed plan that this asks to approve. */
  planId?: string;
}

export interface QuestionAsk {
  kind: 'question';
  id: string;
  sub?: string;
  toolCallId?: string;
  message: string;
  schema: ElicitationSchema;
}

/** Something that the agent needs from a person. It belongs to the session, not to a client. */
export type Ask = PermissionAsk | QuestionAsk;

export type FormValues = Record<string, ElicitationContentValue>;
export type Answer =
  /** A rejection may have a `message` for the agent. */
  | { action: 'select'; optionId: string; message?: string }
  | { action: 'accept'; content: FormValues }
  | { action: 'decline' };

/** One field of a question, in one shape whichever way the schema spells it. */
export interface Field {
  name: string;
  type: string;
  title: string;
  description?: string;
  required: boolean;
  secret: boolean;
  choices?: EnumOption[];
  default?: ElicitationContentValue;
}

interface Choices {
  oneOf?: EnumOption[] | null;
  anyOf?: EnumOption[] | null;
  enum?: string[] | null;
}

type PropertySchema = Choices & {
  type: string;
  title?: string;
  description?: string;
  items?: Choices;
  default?: ElicitationContentValue | null;
};

export function fieldsOf({ schema }: QuestionAsk): Field[] {
  return Object.entries(schema.properties ?? {}).map(([name, property]) => {
    const { type, title, description, items } = property as PropertySchema;
    const { oneOf, anyOf, enum: values } = items ?? (property as Choices);
    return {
      name,
      type,
      title: title ?? name,
      description: description ?? undefined,
      required: schema.required?.includes(name) ?? false,
      default: (property as PropertySchema).default ?? undefined,
      secret: hubMeta(property as object).secret ?? false,
      choices: oneOf ?? anyOf ?? values?.map((value) => ({ const: value, title: value })),
    };
  });
}

export function fits({ type, choices }: Field, value: ElicitationContentValue): boolean {
  if (Array.isArray(value) !== (type === 'array')) return false;
  if (choices) return [value].flat().every((item) => choices.some((choice) => choice.const === item));
  if (type === 'integer') return Number.isInteger(value);
  return !['string', 'number', 'boolean'].includes(type) || typeof value === type;
}

/** Why `answer` does not answer `ask`, if it does not. */
export function answerProblem(ask: Ask, answer: Answer): string | undefined {
  if (ask.kind === 'permission') {
    const ids = ask.options.map((option) => option.optionId);
    const chosen = ask.options.find(({ optionId }) => answer.action === 'select' && optionId === answer.optionId);
    if (answer.action !== 'select' || !chosen) return `Choose one of the request's options: ${ids.join(', ')}.`;
    return answer.message && !chosen.kind.startsWith('reject')
      ? 'Only a rejection can carry a message. Send a prompt instead.'
      : undefined;
  }
  if (answer.action === 'decline') return undefined;
  if (answer.action === 'select') return 'This is a question: accept it with values, or decline it.';
  for (const field of fieldsOf(ask)) {
    const value = answer.content[field.name];
    if (value === undefined && field.required) return `"${field.title}" needs an answer.`;
    if (value !== undefined && !fits(field, value)) return `The value for "${field.title}" is not one that it takes.`;
  }
  return undefined;
}

/** The answer with its secret fields hidden, for the journal, which every viewer can read. */
export function withoutSecrets(ask: Ask, answer: Answer): Answer {
  if (ask.kind !== 'question' || answer.action !== 'accept') return answer;
  const content = { ...answer.content };
  for (const { name, secret } of fieldsOf(ask)) if (secret && name in content) content[name] = '(hidden)';
  return { action: 'accept', content };
}

export const askTitle = (ask: Ask): string =>
  ask.kind === 'question' ? ask.message : (ask.toolCall.title ?? 'Permission request');

/** Why the agent makes a request, in its own words. */
export const askReason = (ask: Ask): string =>
  (ask.kind === 'permission' ? (ask.toolCall.content ?? []) : [])
    .flatMap((item) => (hubMeta(item).reason && isTextOutput(item) ? item.content.text : []))
    .join('\n');

/** An answer as people read it. */
export function answerText(ask: Ask, answer: Answer | undefined): string {
  if (answer?.action === 'accept') return Object.values(answer.content).join(', ');
  if (answer?.action !== 'select' || ask.kind !== 'permission') return 'no answer';
  const name = ask.options.find(({ optionId }) => optionId === answer.optionId)?.name ?? 'no answer';
  return answer.message ? `${name}: ${answer.message}` : name;
}

/** The narrowest yes or no that an ask offers. A question has no plain yes. */
export function plainAnswer(ask: Ask, verdict: 'allow' | 'reject'): Answer | undefined {
  if (ask.kind === 'question') return verdict === 'reject' ? { action: 'decline' } : undefined;
  const option = ask.options.find(({ kind }) => kind === `${verdict}_once`);
  return option && { action: 'select', optionId: option.optionId };
}

/** The prompt that approves a plan whose request for approval is gone, as after an interrupted turn. */
export const PLAN_APPROVAL = { type: 'text', text: 'The plan is approved. Carry it out.' } as const;

export const isGranted = (ask: Ask, answer: Answer | undefined): boolean =>
  ask.kind === 'permission' && answer?.action === 'select'
    ? ask.options.some(({ optionId, kind }) => optionId === answer.optionId && kind.startsWith('allow'))
    : answer?.action === 'accept';
