import { standingWarning } from '@acphub/protocol';
import { SETTINGS } from '../event-builders.ts';
import { agentFailure } from '../failures.ts';
import { CLIENT_INFO, notify, request } from '../requests.ts';
import { versionFailure } from '../versions.ts';
import { offerCommands } from './commands.ts';
import { isUsersProfile } from './modes.ts';
import { optionsOf } from './settings.ts';
import { openThread } from './thread.ts';
import { adoptConfig, type ConfigReport } from './thread-config.ts';
import type { CodexWire, Hook, Model, Response, Skill, StartupStep } from './wire.ts';

/** Only these fields of models and skills are kept, because the state is saved with every commit. */
const MODEL_FIELDS = [
  'id',
  'displayName',
  'description',
  'defaultReasoningEffort',
  'supportedReasoningEfforts',
  'serviceTiers',
] as const;
const SKILL_FIELDS = ['name', 'description', 'path', 'enabled'] as const;

const pick = <Whole, Name extends keyof Whole>(whole: Whole, names: readonly Name[]) =>
  Object.fromEntries(names.map((name) => [name, whole[name]])) as Pick<Whole, Name>;

/** Plan mode and the clean-up of terminals need the experimental API. */
export const INITIALIZE = { clientInfo: CLIENT_INFO, capabilities: { experimentalApi: true } };

export const open = (wire: CodexWire) => request(wire, 'initialize', INITIALIZE, { for: 'initialize' });

export const listSkills = (wire: CodexWire) =>
  request(wire, 'skills/list', { cwds: [wire.setup.cwd] }, { for: 'skills' });

function requestStartupFacts(wire: CodexWire) {
  const { cwd } = wire.setup;
  request(wire, 'config/read', { cwd }, { for: 'config' });
  request(wire, 'account/read', {}, { for: 'account' });
  request(wire, 'model/list', {}, { for: 'models' });
  request(wire, 'permissionProfile/list', { cwd }, { for: 'profiles' });
  request(wire, 'hooks/list', { cwds: [cwd] }, { for: 'hooks' });
  listSkills(wire);
}

function initialized(wire: CodexWire, { userAgent }: { userAgent?: string }) {
  const { profile } = wire.setup;
  const error = versionFailure(profile, userAgent);
  if (error) return wire.emit({ type: 'agent.failed', error });
  notify(wire, 'initialized');
  const apiKey = profile.codex?.apiKey;
  if (apiKey) request(wire, 'account/login/start', { type: 'apiKey', apiKey }, { for: 'login' });
  else requestStartupFacts(wire);
}

function noteHooks({ state, emit }: CodexWire, found: { hooks: Hook[]; warnings?: string[] }[]) {
  for (const warning of found.flatMap(({ warnings = [] }) => warnings)) emit(standingWarning(warning));
  for (const { eventName, sourcePath, enabled, trustStatus } of found.flatMap(({ hooks }) => hooks)) {
    if (!enabled) continue;
    if (trustStatus === 'untrusted' || trustStatus === 'modified')
      emit(standingWarning(`Hooks in ${sourcePath} do not run until they are reviewed`, 'Use /hooks in `codex`.'));
    // These would run again each time that the thread was released and loaded.
    else if (eventName.startsWith('session')) state.pinned = true;
  }
}

export function continueStartup(wire: CodexWire, step: StartupStep, { result, error }: Response) {
  const { state, setup, emit } = wire;
  const data = <Each>() => (result as { data?: Each[] } | undefined)?.data ?? [];
  if (error && (step === 'initialize' || step === 'login'))
    return emit({
      type: 'agent.failed',
      error: agentFailure(setup.profile, step === 'login' ? 'auth' : 'start', error.message),
    });
  switch (step) {
    case 'initialize':
      return initialized(wire, result ?? {});
    case 'login':
      return requestStartupFacts(wire);
    case 'config':
      // A configuration that cannot be read stops the thread too, with the same words.
      adoptConfig(wire, (result as ConfigReport | undefined) ?? { config: {} });
      return openThread(wire);
    case 'account': {
      const { account, requiresOpenaiAuth } = (result ?? {}) as {
        account?: { type: string };
        requiresOpenaiAuth?: boolean;
      };
      state.account = requiresOpenaiAuth && !account ? 'none' : account?.type === 'apiKey' ? 'apiKey' : undefined;
      break;
    }
    case 'models':
      state.models = data<Model>().map((model) => pick(model, MODEL_FIELDS));
      break;
    case 'profiles':
      state.profiles = data<{ id: string; allowed: boolean }>().filter(
        ({ id, allowed }) => allowed && isUsersProfile(id),
      );
      break;
    case 'hooks':
      noteHooks(wire, data());
      break;
    case 'skills': {
      const found = data<{ skills: Skill[]; errors?: { path: string; message: string }[] }>();
      state.skills = found
        .flatMap(({ skills }) => skills)
        .flatMap((skill) => (skill.enabled ? pick(skill, SKILL_FIELDS) : []));
      for (const { path, message } of found.flatMap(({ errors = [] }) => errors))
        emit(standingWarning(`The skill ${path} was not loaded`, message));
      offerCommands(wire);
    }
  }
  finishStartup(wire);
}

export function finishStartup({ state, setup, emit }: CodexWire) {
  if (state.ready || !state.threadId || Object.keys(state.sent).length > 0) return;
  // Logged out, a thread opens as usual and then every turn spends seconds retrying a 401.
  if (state.account === 'none')
    return emit({ type: 'agent.failed', error: agentFailure(setup.profile, 'auth', 'it has no account') });
  state.ready = true;
  emit({ type: 'warnings_checked', topic: SETTINGS, keys: state.settingsWarnings });
  emit({ type: 'agent.ready', options: optionsOf(state), steers: true, resumable: true });
}
