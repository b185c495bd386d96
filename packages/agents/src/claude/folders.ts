import { homedir } from 'node:os';
import { join } from 'node:path';
import { envOf, type Profile } from '../profiles.ts';

export const userHome = (profile: Profile): string => envOf(profile).HOME ?? homedir();

export const configFolder = (profile: Profile): string =>
  envOf(profile).CLAUDE_CONFIG_DIR || join(userHome(profile), '.claude');

/** Where Claude keeps the projects that a person has trusted. */
export const stateFile = (profile: Profile): string =>
  join(envOf(profile).CLAUDE_CONFIG_DIR || userHome(profile), '.claude.json');
