import { ErrorCode, type Failure } from '@acphub/protocol';
import type { Profile } from './profiles.ts';

/** The oldest releases that pass the drivers' tests. `test/agents` installs them beside the current ones. */
export const OLDEST_VERSIONS = { claude: '2.1.0', codex: '0.1.0' };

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
