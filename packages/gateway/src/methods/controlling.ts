import { ErrorCode, HubError, modeOption, stateAt } from '@acphub/protocol';
import { optionsFor, optionValueFrom } from '../projection/options.ts';
import { command } from './command.ts';
import type { Handlers } from './define.ts';
import { withFreeName } from './naming.ts';
import { assertMakerOrOwner } from './permissions.ts';

export const controllingMethods = {
  'session/set_mode': {
    role: 'approver',
    async handle({ sessionId, modeId }, context) {
      const { state } = await context.feeds.current(sessionId);
      await command(context, sessionId, {
        type: 'configure',
        optionId: modeOption(state.options)?.id ?? 'mode',
        value: modeId,
      });
    },
  },

  'session/set_config_option': {
    role: 'approver',
    async handle({ sessionId, configId: optionId, value }, context) {
      const { feeds, connection, journal } = context;
      const { options } = (await feeds.current(sessionId)).state;
      const { seq } = await command(context, sessionId, {
        type: 'configure',
        optionId,
        value: optionValueFrom(options, optionId, value),
      });
      return { configOptions: optionsFor((await stateAt(journal, sessionId, seq)).state.options, connection.audience) };
    },
  },

  'session/set_title': {
    role: 'approver',
    async handle({ sessionId, title }, context) {
      const { seq } = await withFreeName(context.connection, { name: title, sessionId }, () =>
        command(context, sessionId, { type: 'rename', title }),
      );
      return { title: (await stateAt(context.journal, sessionId, seq)).state.title ?? title };
    },
  },

  '_acphub/answer': {
    role: 'approver',
    async handle({ sessionId, askId, answer }, context) {
      await command(context, sessionId, { type: 'answer', askId, answer });
    },
  },

  '_acphub/sleep': {
    role: 'approver',
    async handle({ sessionId }, context) {
      await command(context, sessionId, { type: 'sleep' });
    },
  },

  '_acphub/set_env': {
    role: 'approver',
    hubWide: true,
    async handle({ sessionId }, context) {
      const { env } = context.connection.caller;
      const remedy = `Run the command there, or set the agent's "env" in config.json.`;
      if (!env)
        throw new HubError(
          ErrorCode.invalidParams,
          `An environment can come only from the session's own machine. ${remedy}`,
        );
      await command(context, sessionId, { type: 'equip', env });
    },
  },

  'session/delete': {
    role: 'approver',
    hubWide: true,
    idempotent: true,
    async handle({ sessionId }, context) {
      const { host, directory } = context;
      await assertMakerOrOwner(context, sessionId, 'delete');
      const summary = await directory.get(sessionId);
      return { _meta: { acphub: summary ? await host.remove(sessionId) : { absent: true } } };
    },
  },
} satisfies Partial<Handlers>;
