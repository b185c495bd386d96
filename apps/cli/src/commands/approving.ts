import {
  type Answer,
  type Ask,
  askTitle,
  type FormValues,
  fieldsOf,
  PLAN_APPROVAL,
  plainAnswer,
  type QuestionAsk,
} from '@acphub/client';
import { type CommonOptions, withSession } from '../connect.ts';
import { CliError, ExitCode } from '../exit-codes.ts';
import { interruptedPlan, parseValue } from '../terminal/asks.ts';
import { oneLine, report } from '../terminal/output.ts';

interface AnswerOptions extends CommonOptions {
  ask?: string;
  option?: string;
  answer?: string[];
  message?: string;
}

function formAnswer(ask: QuestionAsk, given: string[] = []): Answer {
  const fields = fieldsOf(ask);
  const describe = () =>
    fields
      .map(({ name, choices }) => `${name}${choices ? ` (${choices.map((choice) => choice.const).join(', ')})` : ''}`)
      .join('; ');
  if (given.length === 0)
    throw new CliError(
      ExitCode.usage,
      `This is a question: ${ask.message} Give --answer FIELD=VALUE for: ${describe()}.`,
    );
  const content: FormValues = {};
  for (const text of given) {
    const named = fields.find(({ name }) => text.startsWith(`${name}=`));
    const field = named ?? fields[0];
    const value = field && parseValue(field, named ? text.slice(named.name.length + 1) : text, false);
    if (!field || value === undefined)
      throw new CliError(ExitCode.usage, `"${text}" is not an answer. The fields are: ${describe()}.`);
    content[field.name] = value;
  }
  return { action: 'accept', content };
}

function answerFor(ask: Ask, verdict: 'allow' | 'reject', { option, answer, message }: AnswerOptions): Answer {
  if (ask.kind === 'question' && message)
    throw new CliError(
      ExitCode.usage,
      'A question is declined without a message. Answer it with `acphub approve`, or send a prompt.',
    );
  if (ask.kind === 'question') return verdict === 'allow' ? formAnswer(ask, answer) : { action: 'decline' };
  const offered = ask.options.map(({ optionId, name }) => `${optionId} (${name})`).join(', ');
  if (answer?.length)
    throw new CliError(
      ExitCode.usage,
      `This request takes no --answer. Use \`acphub deny\`, or --option with one of: ${offered}.`,
    );
  const chosen = option ? { action: 'select' as const, optionId: option } : plainAnswer(ask, verdict);
  if (chosen?.action === 'select') return { ...chosen, message };
  throw new CliError(
    ExitCode.usage,
    `This request cannot be decided just once. Use \`acphub approve --option\` with one of: ${offered}.`,
  );
}

const decide = (verdict: 'allow' | 'reject') => (reference: string, options: AnswerOptions) =>
  withSession(reference, options, async (session, client) => {
    const { state } = session.view.get();
    const ask = state.asks.find(({ id }) => id === (options.ask ?? id));
    const plan = interruptedPlan(state);
    if (plan && !ask && !options.ask && verdict === 'allow') {
      await client.request('_acphub/send', {
        sessionId: session.id,
        prompt: [PLAN_APPROVAL],
        afterTurn: state.lastTurn?.id,
        approvesPlan: true,
      });
      return report(options, { planId: plan.planId }, 'Approved the plan of the turn that was interrupted.');
    }
    if (!ask)
      throw new CliError(
        ExitCode.conflict,
        `The session has no ${options.ask ? 'such' : 'open'} request. \`acphub status\` shows what it needs.`,
      );
    const answer = answerFor(ask, verdict, options);
    await session.answer(ask.id, answer);
    report(
      options,
      { askId: ask.id, answer },
      `${verdict === 'allow' ? 'Answered' : 'Rejected'}: ${oneLine(askTitle(ask))}`,
    );
  });

export const approve = decide('allow');
export const deny = decide('reject');
