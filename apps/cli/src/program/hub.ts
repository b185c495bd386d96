import { type Command, Option, type OptionValues } from 'commander';
import { HUB } from '../keeper/files.ts';
import { count, port } from './arguments.ts';
import { hubCommand, lazily, localCommand, URL_OPTION } from './define.ts';

export const withNatsOptions = (command: Command) =>
  command
    .option('--nats <url>', "a cluster's NATS servers, separated by commas; or set ACPHUB_NATS_URL")
    .option('--nats-creds <file>', 'a NATS credentials file')
    .option('--nats-ca <file>', "the authority that signed NATS's certificate")
    .option('--nats-cert <file>', 'a client certificate')
    .option('--nats-key <file>', "the client certificate's key")
    .option('--replicas <n>', 'copies of the journal (default: 3 in a NATS cluster, else 1)', count);

const login = lazily(() => import('../commands/login.ts'), 'login');

/** The process that was started becomes the keeper, and its child, which has this variable, runs the action. */
export const underKeeper =
  (nameOf: (options: OptionValues) => string | Promise<string>, action: (options: OptionValues) => Promise<void>) =>
  async (options: OptionValues) => {
    if (!process.env.ACPHUB_KEEPER)
      return (await import('../keeper/become-keeper.ts')).becomeKeeper(await nameOf(options), options);
    // What was already started would keep the process alive.
    await action(options).finally(() => setImmediate(() => process.exit()));
  };

export function addHubCommands(program: Command) {
  program.commandsGroup('The hub:');
  localCommand(program, 'open', 'Open the dashboard, signed in', 'open').action(
    lazily(() => import('../commands/open.ts'), 'open'),
  );

  program
    .command('acp')
    .description('Speak ACP on stdio, for editors')
    .option('--agent <name>', 'the agent for new sessions')
    .option(...URL_OPTION)
    // ACP has an editor log in by running its agent's command with more arguments.
    .addOption(new Option('--login <agent>').hideHelp())
    .action((options) =>
      options.login ? login(options.login, {}) : lazily(() => import('../commands/acp.ts'), 'acp')(options),
    );
  localCommand(program, 'login <agent>', "Run an agent's own login, with its settings from config.json", 'login claude')
    .option('--method <id>', 'for an ACP agent that has several ways')
    .action(login);

  withNatsOptions(
    localCommand(program, 'serve', 'Run the hub in the foreground', 'serve --port 0 --json', 'serve --nats 127.0.0.1'),
  )
    .option('--host <host>', 'the address to listen on (default: 127.0.0.1)')
    .option('--port <port>', 'the port, or 0 for any free one (default: 7420)', port)
    .option('--public-url <url>', 'the address that people use, for links')
    .option('--tls-cert <file>', 'a PEM certificate')
    .option('--tls-key <file>', "the certificate's key")
    .option('--behind-proxy', 'a proxy provides TLS, so listening beyond loopback is safe')
    .option('--open', 'open the dashboard')
    .addOption(new Option('--background').hideHelp())
    .action(
      underKeeper(
        () => HUB,
        lazily(() => import('../commands/serve.ts'), 'serve'),
      ),
    );

  localCommand(
    program,
    'restart',
    'Replace the hub and the workers here with this version, and keep turns running',
    'restart',
  ).action(lazily(() => import('../commands/restart.ts'), 'restart'));
  hubCommand(program, 'stop', 'Stop the hub and its agents', 'stop --wait')
    .option('--wait', 'let running turns finish first')
    .action(lazily(() => import('../commands/stop.ts'), 'stop'));
  localCommand(
    program,
    'backup <file>',
    'Copy the database, also while the hub runs',
    'backup acphub-backup.db',
  ).action(lazily(() => import('../commands/backup.ts'), 'backup'));
  localCommand(program, 'token', "Print a new owner's token", 'token', 'token --name ci')
    .option('--name <name>', 'what `acphub share list` calls it', 'token')
    .action(lazily(() => import('../commands/token.ts'), 'token'));
  localCommand(program, 'doctor', 'Check Node, the home folder, the port and each agent', 'doctor').action(
    lazily(() => import('../commands/doctor.ts'), 'doctor'),
  );
}
