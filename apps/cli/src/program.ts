import { Command, Option } from 'commander';
import { duration, port } from './arguments.ts';
import { version } from './installation.ts';

const examples = (...lines: string[]) => `\nExamples:\n${lines.map((line) => `  acphub ${line}`).join('\n')}`;

/** The command line's whole surface. Each action is imported when it runs, so that a command loads only itself. */
export function createProgram(): Command {
  const program = new Command('acphub')
    .description('Keeps coding agents running as sessions that many clients share.')
    .version(version)
    .enablePositionalOptions()
    .showHelpAfterError('Add --help to see how to use it.')
    .exitOverride();

  const command = (signature: string, description: string, parent = program) =>
    parent.command(signature).description(description).option('--json', 'print JSON');
  const hubCommand = (signature: string, description: string, parent = program) =>
    command(signature, description, parent).option('--url <url>', 'another hub, whose token is in ACPHUB_TOKEN');

  hubCommand('run <prompt...>', 'Run one turn in a new session: the reply on stdout, progress on stderr')
    .option('--agent <name>', 'claude, codex, gemini, opencode, demo, or one from config.json')
    .option('--cwd <dir>', 'the folder to work in', '.')
    .addOption(
      new Option('--on-ask <policy>', 'default: ask at a terminal, reject without one').choices([
        'ask',
        'reject',
        'allow',
        'wait',
      ]),
    )
    .addHelpText('after', examples('run --agent demo hello'))
    .action(async (words, options) => (await import('./commands/run.ts')).run(words, options));

  hubCommand('ls', 'List the sessions').action(async (options) => (await import('./commands/ls.ts')).ls(options));

  const share = hubCommand('share [session]', 'Invite someone to a session, or to the whole hub')
    .enablePositionalOptions()
    .option('--name <who>', 'whom the invitation is for')
    .addOption(
      new Option('--role <role>', 'what they may do').choices(['viewer', 'contributor', 'approver']).default('viewer'),
    )
    .option('--hub', 'every session, now and later')
    .addOption(new Option('--expires <time>', 'how long it lasts').argParser(duration).default(7 * 86_400, '7d'))
    .addHelpText(
      'after',
      examples('share fix-login --name phone --role approver', 'share --hub --name wall --expires 30d'),
    )
    .action(async (session, options) => (await import('./commands/share.ts')).share(session, options));
  hubCommand('list', 'List the invitations', share).action(async (options) =>
    (await import('./commands/share.ts')).listShares(options),
  );
  hubCommand('revoke <id-or-name>', 'End an invitation, and disconnect whoever uses it', share).action(
    async (id, options) => (await import('./commands/share.ts')).revokeShare(id, options),
  );

  program
    .command('acp')
    .description('Speak ACP on stdio, for editors')
    .option('--agent <name>', 'the agent for new sessions')
    .option('--url <url>', 'another hub, whose token is in ACPHUB_TOKEN')
    .action(async (options) => (await import('./commands/acp.ts')).acp(options));

  command('serve', 'Run the hub in the foreground')
    .option('--host <host>', 'the address to listen on (default: 127.0.0.1)')
    .option('--port <port>', 'the port, or 0 for any free one (default: 7420)', port)
    .option('--public-url <url>', 'the address that people use, for links')
    .option('--tls-cert <file>', 'a PEM certificate')
    .option('--tls-key <file>', "the certificate's key")
    .option('--behind-proxy', 'a proxy provides TLS, so listening beyond loopback is safe')
    .option('--open', 'open the dashboard')
    .addOption(new Option('--background').hideHelp())
    .action(async (options) => (await import('./commands/serve.ts')).serve(options));

  hubCommand('stop', 'Stop the hub and its agents').action(async (options) =>
    (await import('./commands/stop.ts')).stop(options),
  );

  command('token', "Print the owner's token").action(async (options) =>
    (await import('./commands/token.ts')).token(options),
  );

  program
    .command('open')
    .description('Open the dashboard, which is also what plain `acphub` does')
    .action(async () => (await import('./commands/open.ts')).open());

  return program;
}
