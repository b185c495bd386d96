import {
  type Answer,
  type Ask,
  type Author,
  answerText,
  askReason,
  askTitle,
  commandIn,
  compare,
  type Field,
  type FormValues,
  fits,
  hubMeta,
  isRecord,
  isTextOutput,
  modeOption,
  type ProposalEvent,
  type SessionState,
} from '@acphub/client';
import { oneLine, visible } from './output.ts';

/** All of what is being asked: the whole command, and the whole diff. */
export function describeAsk(ask: Ask): string[] {
  const parts = [askTitle(ask)];
  if (ask.kind === 'permission') {
    const { content, rawInput } = ask.toolCall;
    for (const item of content ?? []) {
      if (item.type === 'diff')
        parts.push(...compare(item).hunks.map((hunk) => [`@@ ${item.path}`, ...hunk].join('\n')));
      else if (isTextOutput(item)) parts.push(item.content.text);
    }
    const command = commandIn(ask.toolCall);
    if (command && command !== askTitle(ask)) parts.push(command.trimEnd().replace(/^/gm, '$$ '));
    else if (!command && content?.every((item) => hubMeta(item).reason) !== false && !ask.planId && isRecord(rawInput))
      parts.push(JSON.stringify(rawInput));
  }
  return visible(parts.join('\n')).split('\n');
}

/** A plan whose request for approval was lost when its turn was interrupted. `acphub approve` still takes it. */
export function interruptedPlan({ proposal, turn, lastTurn, options }: SessionState): ProposalEvent | undefined {
  const wasInterrupted = !turn && lastTurn?.outcome.stopReason === 'interrupted';
  return wasInterrupted && modeOption(options)?.currentValue === 'plan' ? proposal : undefined;
}

export const titleAndReason = (ask: Ask): string => `${askTitle(ask)}${askReason(ask) && ` (${askReason(ask)})`}`;

export const answerLine = (ask: Ask, { answer, by }: { answer?: Answer; by?: Author }): string =>
  oneLine(`${by?.name ?? 'Withdrawn'}${by ? `: ${answerText(ask, answer)}` : ''} · ${titleAndReason(ask)}`);

/**
 * What a person typed for a field: choices, or text. Undefined if it is neither. Where a choice is itself a number,
 * `listed` says whether they saw a numbered list, and so mean a place in it.
 */
export function parseValue(field: Field, typed: string, listed = true): FormValues[string] | undefined {
  const value = readValue(field, typed, listed);
  return value !== undefined && fits(field, value) ? value : undefined;
}

function readValue({ type, choices }: Field, typed: string, listed: boolean): FormValues[string] | undefined {
  if (choices) {
    const pick = (word: string) => {
      const [byPlace, byValue] = [choices[Number(word) - 1], choices.find((choice) => choice.const === word)];
      return listed ? (byPlace ?? byValue) : (byValue ?? byPlace);
    };
    const picked = (type === 'array' ? typed.split(',') : [typed]).map((word) => pick(word.trim())?.const);
    if (!picked.every((value) => value !== undefined)) return undefined;
    return type === 'array' ? picked : picked[0];
  }
  if (type === 'boolean')
    return /^(y|yes|true)$/i.test(typed) ? true : /^(n|no|false)$/i.test(typed) ? false : undefined;
  if (type === 'number' || type === 'integer') return Number.isFinite(Number(typed)) ? Number(typed) : undefined;
  return type === 'array' ? typed.split(',').map((item) => item.trim()) : typed;
}
