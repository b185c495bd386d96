import { ErrorCode, type Failure } from '@acphub/protocol';
import type { Profile } from './profiles.ts';

/** The oldest releases that pass the drivers' tests. `test/agents/oldest` installs them. */
export const OLDEST_VERSIONS = { claude: '2.1.292', codex: '0.164.0' };

const UPDATES = { claude: '`claude update`', codex: '`npm install -g @openai/codex@latest`' };

/** A refusal, if `reported` names a release that is too old. A build from source calls itself 0.0.0. */
export function versionFailure({ name, driver }: Profile, reported: string | undefined): Failure | undefined {
  const version = /\d+\.\d+\.\d+/.exec(reported ?? '')?.[0];
  if (driver === 'acp' || !version || version === '0.0.0') return undefined;
  const oldest = OLDEST_VERSIONS[driver];
  if (version.localeCompare(oldest, 'en', { numeric: true }) >= 0) return undefined;
  const message = `${name} ${version} is too old: acphub needs ${oldest} or later. Update it with ${UPDATES[driver]}.`;
  return { code: ErrorCode.internal, message };
}
