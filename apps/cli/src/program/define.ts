import type { Command } from 'commander';

export const URL_OPTION = ['--url <url>', 'another hub, whose token is in ACPHUB_TOKEN'] as const;

/** A subcommand that can print JSON. */
export function localCommand(parent: Command, signature: string, description: string, ...examples: string[]): Command {
  const command = parent.command(signature).description(description).option('--json', 'print JSON');
  const lines = examples.map((line) => `  ${line.includes('acphub ') ? line : `acphub ${line}`}`);
  return command.addHelpText('after', `\nExamples:\n${lines.join('\n')}`);
}

/** A subcommand that talks to a hub. */
export const hubCommand: typeof localCommand = (...args) => localCommand(...args).option(...URL_OPTION);

/** An action that imports its module when it runs, so that a command loads nothing but itself. */
export const lazily =
  <Module, Name extends keyof Module>(load: () => Promise<Module>, name: Name) =>
  async (...args: unknown[]) => {
    await ((await load())[name] as (...args: unknown[]) => unknown)(...args);
  };
