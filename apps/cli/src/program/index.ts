import { Argument, Command } from 'commander';
import { version } from '../installation.ts';
import { lazily } from './define.ts';
import { addHubCommands } from './hub.ts';
import { addLibraryCommands } from './library.ts';
import { addMachineCommands } from './machines.ts';
import { addSessionCommands } from './sessions.ts';
import { addWorkCommands } from './work.ts';

export function createProgram(): Command {
  const program = new Command('acphub')
    .description(
      'Keeps coding agents running as sessions that many clients share.\nWith no command, opens the dashboard.',
    )
    .version(version)
    .enablePositionalOptions()
    .showHelpAfterError('Add --help to see how to use it.')
    .addHelpText('after', '\nA <session> is a name or the start of an id. Try: acphub run --agent demo hello')
    .exitOverride();
  // The caller reports a mistake, as JSON.
  if (process.argv.includes('--json')) program.configureOutput({ writeErr() {} });
  addSessionCommands(program);
  addWorkCommands(program);
  addLibraryCommands(program);
  addMachineCommands(program);
  addHubCommands(program);
  const completion = () => import('../commands/completion.ts');
  program
    .command('completion')
    .description('Print the script that completes commands and session names in a shell')
    .addArgument(new Argument('<shell>').choices(['bash', 'zsh', 'fish']))
    .addHelpText('after', '\nExamples:\n  eval "$(acphub completion bash)"\n  acphub completion fish | source')
    .action(lazily(completion, 'script'));
  program.command('complete [words...]', { hidden: true }).action(lazily(completion, 'complete'));
  return program;
}
