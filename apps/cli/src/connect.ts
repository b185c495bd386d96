import { connect, type HubClient, isUnavailable, type OverviewEntry, type Session, withRetry } from '@acphub/client';
import { CliError, ExitCode } from './exit-codes.ts';
import { addressOf, localEnv, remoteUrl, type Target } from './locate.ts';
import { warn } from './terminal/output.ts';

/** How long a command waits for a hub that went away. */
const PATIENCE_MS = 10_000;
/** A link that is back within this time has only seen a restart, and the user is not told of it. */
const RESTART_MS = 2000;
/** A hub may begin to restart between being found and being reached. */
const JUST_GONE = { waitMs: 50, tries: 3 };

export interface CommonOptions extends Target {
  json?: boolean;
}

interface ClientSettings {
  /** Waits for a lost hub for as long as it takes. */
  patient?: boolean;
  /** Starts this home's hub if it is not running. */
  start?: boolean;
  /** Nobody watches this command's output, so the hub still sends notifications for its sessions. */
  away?: boolean;
  /** Gives this home's hub the command's environment, for the agents that it starts. */
  sharesEnv?: boolean;
  /** This command answers the agent's requests by itself, so the hub notifies nobody of them. */
  answers?: boolean;
}

/** Calls back whenever the link to the hub has been down for this long. */
function whenDownFor(client: HubClient, ms: number, callback: (error?: Error) => void): void {
  let timer: NodeJS.Timeout | undefined;
  client.status.subscribe(({ state, error }) => {
    if (state === 'connecting') timer ??= setTimeout(callback, ms, error);
    else {
      clearTimeout(timer);
      timer = undefined;
    }
  });
}

/** Runs `work` with a client, which rides out a restart of the hub. */
export async function withClient<Result>(
  {
    patient = false,
    start = true,
    away = !process.stdout.isTTY,
    sharesEnv = true,
    answers,
    ...target
  }: Target & ClientSettings,
  work: (client: HubClient) => Promise<Result>,
): Promise<Result> {
  let mayStart = start;
  let found = false;
  const locate = addressOf(target, () => mayStart);
  const address = async () => {
    found = false;
    const located = await locate();
    found = !remoteUrl(target);
    return located;
  };
  const client = await withRetry(() => connect({ address, env: sharesEnv ? localEnv(target) : undefined }), {
    ...JUST_GONE,
    retries: (error) => found && isUnavailable(error),
  });
  mayStart = false;
  if (away) client.setAway(true, answers);

  const lost = new Promise<never>((_, reject) => {
    client.status.subscribe(({ state, error }) => state === 'closed' && reject(error));
    if (!patient) whenDownFor(client, PATIENCE_MS, reject);
  });
  try {
    return await Promise.race([work(client), lost]);
  } finally {
    client.close();
  }
}

export const isUuid = (text: string): boolean => /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(text);

/** The session that a person means by an id, a name or the start of an id. */
export async function resolveSession(client: HubClient, reference: string): Promise<string> {
  if (!reference) throw new CliError(ExitCode.usage, "The session's name is empty. See `acphub ls`.");
  // A whole id is not looked up, because the hub does not list a session that was never prompted or named.
  if (isUuid(reference)) return reference;
  const { sessions } = await client.request('_acphub/sessions', { matching: reference });
  const named = sessions.filter(({ name }) => name === reference);
  const [match, ...others] = named.length > 0 ? named : sessions;
  if (!match)
    throw new CliError(
      ExitCode.notFound,
      `No session is named "${reference}" or has an id that starts so. See \`acphub ls\`.`,
    );
  if (others.length === 0) return match.id;
  const describe = ({ id, name }: OverviewEntry) => `\n  ${id}  ${name}`;
  throw new CliError(
    ExitCode.usage,
    `"${reference}" fits several sessions. Use one of these ids:${[match, ...others].slice(0, 10).map(describe).join('')}`,
  );
}

/** For a command that waits: without this, a lost hub would look like a quiet session. */
export function warnWhenAway(
  client: HubClient,
  warning = () => 'The link to the hub is lost. Waiting for it to return.',
) {
  whenDownFor(client, RESTART_MS, () => warn(warning()));
}

/** Runs `work` on a session that is open with its state and, unless `bytes` asks for more, next to no history. */
export const withSession = <Result>(
  reference: string,
  { bytes = 1, ...options }: Target & ClientSettings & { bytes?: number },
  work: (session: Session, client: HubClient) => Promise<Result>,
): Promise<Result> =>
  withClient(options, async (client) =>
    work(await client.open(await resolveSession(client, reference), { bytes }), client),
  );
