import { Command } from 'commander';
import { version } from '../installation.ts';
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
  return program;
}
