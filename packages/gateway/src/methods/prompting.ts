import { randomUUID } from 'node:crypto';
import {
  atLeast,
  ErrorCode,
  HubError,
  modeOption,
  type Outcome,
  type Person,
  receiptName,
  sessionNotFound,
} from '@acphub/protocol';
import { scopedId } from '../access/tokens.ts';
import { type CommandContext, command } from './command.ts';
import type { Handlers } from './define.ts';
import { assertMayChange, assertMayRelease, assertMaySend } from './permissions.ts';

/** An interrupted turn takes its plan's request with it, so the approval comes as a prompt. That must leave plan mode too. */
async function leavePlanMode(context: CommandContext, sessionId: string, afterTurn: string | undefined) {
  if (!atLeast(context.connection.person, 'approver'))
    throw new HubError(ErrorCode.forbidden, 'Approving a plan needs the role approver. Ask the owner for it.');
  const { options, memory, turn, lastTurn } = (await context.feeds.current(sessionId)).state;
  const [mode, value] = [modeOption(options), memory?.modeBeforePlan];
  if (turn || lastTurn?.id !== afterTurn || mode?.currentValue !== 'plan' || !value) return;
  await command({ ...context, release() {} }, sessionId, { type: 'configure', optionId: mode.id, value });
}

const restrictionsOf = (person: Person) => ({
  expiresAt: person.expiresAt,
  literal: !atLeast(person, 'approver') || undefined,
});

const promptIdFor = ({ id }: Person, key: string | undefined) => (key === undefined ? randomUUID() : scopedId(id, key));

export const promptingMethods = {
  'session/prompt': {
    role: 'contributor',
    async handle({ sessionId, prompt: content, _meta }, context) {
      const { connection, feeds } = context;
      assertMaySend(connection.person, content);
      const { key, steer } = _meta?.acphub ?? {};
      const promptId = promptIdFor(connection.person, key);
      if (!connection.subscription(sessionId)) (await connection.attach(sessionId)).start();

      const { feed, release } = await feeds.lease(sessionId);
      const cleanups = [release, connection.openPrompt(sessionId)];
      try {
        const ending = new Promise<{ outcome: Outcome; seq: number } | undefined>((resolve) => {
          cleanups.push(feed.onPromptEnded(promptId, (outcome, seq) => resolve({ outcome, seq })));
          cleanups.push(connection.onGone(() => resolve(undefined), sessionId));
        });
        const { seq, receipt } = await command(context, sessionId, {
          type: 'prompt',
          promptId,
          content,
          steer,
          ...restrictionsOf(connection.person),
        });
        const ended = receipt?.outcome ? { outcome: receipt.outcome, seq } : await ending;
        if (!ended) throw sessionNotFound(sessionId);
        await connection.caughtUp(sessionId, ended.seq);
        if (ended.outcome.error) throw HubError.from(ended.outcome.error);
        return { ...ended.outcome, _meta: { acphub: { promptId, disposition: receipt?.disposition } } };
      } finally {
        for (const cleanup of cleanups) cleanup();
      }
    },
  },

  '_acphub/send': {
    role: 'contributor',
    async handle({ sessionId, prompt: content, key, steer, afterTurn, approvesPlan }, context) {
      assertMaySend(context.connection.person, content);
      if (approvesPlan) await leavePlanMode(context, sessionId, afterTurn);
      const promptId = promptIdFor(context.connection.person, key);
      const { receipt } = await command(context, sessionId, {
        type: 'prompt',
        promptId,
        content,
        steer,
        ...restrictionsOf(context.connection.person),
        afterTurn,
      });
      return { promptId, disposition: 'started', ...receipt };
    },
  },

  '_acphub/receipt': {
    role: 'contributor',
    async handle({ sessionId, key }, { connection, journal }) {
      const receipt = await journal.attachment(sessionId, receiptName(promptIdFor(connection.person, key)));
      return { received: receipt !== undefined };
    },
  },

  'session/cancel': {
    role: 'contributor',
    async handle({ sessionId }, context) {
      await command(context, sessionId, { type: 'cancel' });
    },
  },

  '_acphub/cancel': {
    role: 'contributor',
    async handle({ sessionId }, context) {
      const { unrecorded } = await command(context, sessionId, { type: 'cancel', keepsQueue: true });
      return { unrecorded };
    },
  },

  '_acphub/retry': {
    role: 'contributor',
    async handle({ sessionId, atReset }, context) {
      await assertMayRelease(context, sessionId);
      const { expiresAt } = context.connection.person;
      const { receipt } = await command(context, sessionId, {
        type: 'retry',
        promptId: randomUUID(),
        atReset,
        expiresAt,
      });
      return { started: receipt !== undefined };
    },
  },

  '_acphub/queue/resume': {
    role: 'contributor',
    async handle({ sessionId }, context) {
      await assertMayRelease(context, sessionId);
      await command(context, sessionId, { type: 'resume' });
    },
  },

  '_acphub/queue/edit': {
    role: 'contributor',
    async handle({ sessionId, promptId, prompt: content }, context) {
      assertMaySend(context.connection.person, content);
      await assertMayChange(context, sessionId, promptId);
      await command(context, sessionId, { type: 'edit_prompt', promptId, content });
    },
  },

  '_acphub/queue/move': {
    role: 'contributor',
    async handle({ sessionId, promptId, index }, context) {
      await assertMayChange(context, sessionId, promptId);
      await command(context, sessionId, { type: 'move_prompt', promptId, index });
    },
  },

  '_acphub/queue/withdraw': {
    role: 'contributor',
    async handle({ sessionId, promptId }, context) {
      await assertMayChange(context, sessionId, promptId);
      await command(context, sessionId, { type: 'withdraw_prompt', promptId });
    },
  },
} satisfies Partial<Handlers>;
