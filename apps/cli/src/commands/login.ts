import { logIn } from '@acphub/agents';
import { CliError, ExitCode } from '../exit-codes.ts';
import { home } from '../home.ts';
import { configReader, profilesHere } from '../hub/config.ts';
import { report } from '../terminal/output.ts';

export async function login(agent: string, options: { method?: string; json?: boolean }) {
  const profiles = profilesHere(configReader(home.config)());
  const profile = profiles.find(({ name }) => name === agent);
  if (!profile)
    throw new CliError(
      ExitCode.usage,
      `There is no agent "${agent}" to log in to. Choose from ${profiles.map(({ name }) => name).join(', ')}.`,
    );
  await logIn(profile, options.method);
  report(options, { agent }, `${agent}'s login has finished. \`acphub doctor\` checks it.`);
}
