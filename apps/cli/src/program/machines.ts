import { type Command, Option } from 'commander';
import { workerName } from '../keeper/files.ts';
import { count, duration, label, repeatable } from './arguments.ts';
import { hubCommand, lazily, localCommand } from './define.ts';
import { underKeeper, withNatsOptions } from './hub.ts';

const fleet = () => import('../commands/workers.ts');

const withWorkerSettings = (command: Command, defaultFolder: string) =>
  command
    .option('--label <key=value>', 'may be repeated', label)
    .option(
      '--folder <dir>',
      `its own folders that sessions may work in; may be repeated (default: ${defaultFolder})`,
      repeatable,
    )
    .option('--capacity <n>', 'how many agents may run at once (default: 32)', count);

export function addMachineCommands(program: Command) {
  program.commandsGroup('Other machines:');
  const workers = hubCommand(
    program,
    'workers',
    'List the machines that run sessions, or add and remove one',
    'workers',
    'workers add ssh://box',
  )
    .enablePositionalOptions()
    .action(lazily(fleet, 'workers'));
  withWorkerSettings(
    hubCommand(
      workers,
      'add <ssh-url>',
      'Start a worker on another machine, and keep it linked through your ssh',
      'workers add ssh://box',
    ),
    'its home',
  )
    .option('--name <name>', "the worker's name (default: the host's)")
    .action(lazily(fleet, 'add'));
  hubCommand(
    workers,
    'invite <name>',
    'Print the command that makes another machine dial this hub',
    'workers invite box',
  )
    .option('--expires <time>', 'how long the link is good for (default: 1h)', duration)
    .action(lazily(fleet, 'invite'));
  hubCommand(
    workers,
    'drain <name>',
    "Let a worker's turns finish, and give it no new ones",
    'workers drain box --move',
  )
    .option('--move', 'then move its sessions away')
    .option('--to <machine>', "where to (default: the hub's own machine, or in a cluster any worker that fits)")
    .addOption(new Option('--undo', 'let it take work again').conflicts('move'))
    .action(lazily(fleet, 'drain'));
  hubCommand(workers, 'remove <name>', "Revoke a worker's access, which ends its agents", 'workers remove box').action(
    lazily(fleet, 'remove'),
  );

  hubCommand(
    program,
    'move <session>',
    "Move a session to another machine, with its files and the agent's memory",
    'move fix-login --to box',
    'move fix-login --to local',
  )
    .option('--to <machine>', "a worker, or `local` for the hub's own machine")
    .option('--no-wait', 'return once the move is asked for')
    .addOption(new Option('--cancel', 'call off a move that is waiting').conflicts('to'))
    .action(lazily(fleet, 'move'));

  withNatsOptions(
    withWorkerSettings(
      localCommand(
        program,
        'worker',
        'Run sessions for a hub on another machine, or for a cluster',
        "worker --join 'LINK'",
        'worker',
        'worker --nats 127.0.0.1 --name build-1 --label os=linux',
      )
        .addOption(new Option('--join <link>', 'from `acphub workers invite`; needed only once').conflicts('nats'))
        .option('--name <name>', 'keep it the same: sessions belong to their worker by name'),
      'this folder',
    ).option('--allow-stdio-mcp', "run the commands of clients' MCP servers"),
  )
    .addOption(new Option('--background').hideHelp())
    .action(
      underKeeper(
        async (flags) => workerName((await import('../worker/joining.ts')).nameOfWorker(flags)),
        lazily(() => import('../commands/worker.ts'), 'worker'),
      ),
    );
  program.command('relay', { hidden: true }).action(() =>
    lazily(() => import('../commands/relay.ts'), 'relay')().catch((error) => {
      setImmediate(() => process.exit());
      throw error;
    }),
  );
}
