import { stripVTControlCharacters } from 'node:util';
import { type Answer, type Ask, type acp, markdownOutput, type QuestionAsk } from '@acphub/protocol';
import { conforms } from '@acphub/protocol/acp-schema';

export interface Question {
  id: string;
  header?: string;
  question: string;
  options?: { label: string; description?: string }[] | null;
  multiSelect?: boolean;
  /** An answer in the person's own words is welcome. */
  isOther?: boolean;
  isSecret?: boolean;
}

const otherField = (id: string) => `${id}_other`;

/** An agent's questions as an ACP form. */
export function questionForm(questions: Question[]): Pick<QuestionAsk, 'kind' | 'message' | 'schema'> {
  const properties: Record<string, acp.ElicitationPropertySchema> = {};
  for (const { id, header, question, options, multiSelect, isOther, isSecret } of questions) {
    const labels = { title: header || question, description: question };
    const text = { type: 'string', _meta: isSecret ? { acphub: { secret: true } } : undefined };
    const choices = options?.map(({ label, description }) => ({ const: label, title: label, description }));
    if (!choices?.length) properties[id] = { ...text, ...labels };
    else {
      const shape = multiSelect ? { type: 'array', items: { anyOf: choices } } : { type: 'string', oneOf: choices };
      properties[id] = { ...shape, ...labels };
      if (isOther)
        properties[otherField(id)] = { ...text, title: 'Other', description: 'Or answer in your own words.' };
    }
  }
  const message = questions.length === 1 ? (questions[0]?.question ?? '') : 'The agent has some questions.';
  return { kind: 'question', message, schema: { type: 'object', properties } };
}

/** What was chosen and written for one question. */
export function answersTo(id: string, answer: Answer): string[] {
  if (answer.action !== 'accept') return [];
  const [chosen = [], other] = [answer.content[id], answer.content[otherField(id)]];
  // Where only one choice is allowed, words of one's own stand in place of it.
  return [other && !Array.isArray(chosen) ? [] : chosen, other ?? []].flat().map(String).filter(Boolean);
}

export const ALLOW: acp.PermissionOption = { optionId: 'allow', name: 'Allow', kind: 'allow_once' };
export const REJECT: acp.PermissionOption = { optionId: 'reject', name: 'Reject', kind: 'reject_once' };

/** What a request says about itself, as content that goes before the call's own. */
export const reasons = (...lines: unknown[]): acp.ToolCallContent[] => {
  const text = [...new Set(lines.filter((line) => line && typeof line === 'string'))].join('\n');
  return text
    ? [{ ...markdownOutput(stripVTControlCharacters(text)), _meta: { acphub: { verbatim: true, reason: true } } }]
    : [];
};

/** An MCP server's request for input. One with no fields to fill in is a yes or no. */
export function elicitationAsk(
  id: string,
  {
    server,
    message,
    details = [],
    schema,
    sub,
  }: { server: string; message: string; details?: unknown[]; schema?: unknown; sub?: string },
): Ask {
  if (conforms('ElicitationSchema', schema)) {
    const form = schema as acp.ElicitationSchema;
    if (Object.keys(form.properties ?? {}).length > 0)
      return { kind: 'question', id, sub, message: `${server}: ${message}`, schema: form };
  }
  const toolCall = { toolCallId: id, title: message, content: reasons(`From the MCP server ${server}`, ...details) };
  return { kind: 'permission', id, sub, toolCall, options: [ALLOW, REJECT] };
}

export function elicitationResult(answer: Answer): { action: 'accept' | 'decline'; content?: object } {
  if (answer.action !== 'select') return answer;
  return answer.optionId === ALLOW.optionId ? { action: 'accept', content: {} } : { action: 'decline' };
}
