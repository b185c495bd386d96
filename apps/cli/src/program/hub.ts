import { type Command, Option } from 'commander';
import { port } from './arguments.ts';
import { hubCommand, lazily, localCommand, URL_OPTION } from './define.ts';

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
    .action(lazily(() => import('../commands/acp.ts'), 'acp'));

  localCommand(program, 'serve', 'Run the hub in the foreground', 'serve --port 0 --json')
    .option('--host <host>', 'the address to listen on (default: 127.0.0.1)')
    .option('--port <port>', 'the port, or 0 for any free one (default: 7420)', port)
    .option('--public-url <url>', 'the address that people use, for links')
    .option('--tls-cert <file>', 'a PEM certificate')
    .option('--tls-key <file>', "the certificate's key")
    .option('--behind-proxy', 'a proxy provides TLS, so listening beyond loopback is safe')
    .option('--open', 'open the dashboard')
    .addOption(new Option('--background').hideHelp())
    .action(lazily(() => import('../commands/serve.ts'), 'serve'));

  hubCommand(program, 'stop', 'Stop the hub and its agents', 'stop --wait')
    .option('--wait', 'let running turns finish first')
    .action(lazily(() => import('../commands/stop.ts'), 'stop'));
  localCommand(program, 'token', "Print the owner's token", 'token').action(
    lazily(() => import('../commands/token.ts'), 'token'),
  );
  localCommand(program, 'doctor', 'Check Node, the home folder, the port and each agent', 'doctor').action(
    lazily(() => import('../commands/doctor.ts'), 'doctor'),
  );
}
