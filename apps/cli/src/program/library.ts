import { type Command, Option } from 'commander';
import { count, duration } from './arguments.ts';
import { hubCommand, lazily } from './define.ts';

const library = () => import('../commands/library.ts');
const sharing = () => import('../commands/share.ts');

export function addLibraryCommands(program: Command) {
  program.commandsGroup('Finding and sharing:');
  hubCommand(
    program,
    'search <words...>',
    'Search the transcripts',
    'search rate limit',
    `search '"connection refused"' --session fix-login`,
  )
    .option('--session <session>', 'only this session')
    .option('--limit <n>', 'at most this many matches (default: 30)', count)
    .option('--all', 'every match, and not only five of each session')
    .action(lazily(() => import('../commands/search.ts'), 'search'));
  hubCommand(
    program,
    'export <session>',
    'Print the whole history, with nothing shortened',
    'export fix-login > fix-login.md',
  )
    .addOption(new Option('--format <format>', '--json means jsonl').choices(['markdown', 'jsonl']).default('markdown'))
    .action(lazily(library, 'exportSession'));
  hubCommand(
    program,
    'import [conversation]',
    'List the Claude Code and Codex conversations begun elsewhere, or adopt one',
    'import',
    'import 94238621 --name old-work',
  )
    .option('--name <name>', 'a name for the session')
    .option('--worker <name>', 'only this machine')
    .action(lazily(library, 'importConversation'));
  hubCommand(program, 'fork <session>', 'Start a session from where another is', 'fork fix-login --name other-way')
    .option('--name <name>', 'a name for the fork')
    .option('--at <turn>', 'from the end of this turn, with its files in a worktree', count)
    .action(lazily(library, 'fork'));

  const share = hubCommand(
    program,
    'share [session]',
    'Invite someone to a session, or to the whole hub',
    'share fix-login --name phone --role approver',
    'share --hub --name wall --expires 30d',
  )
    .enablePositionalOptions()
    .option('--name <who>', 'whom the invitation is for')
    .addOption(
      new Option('--role <role>', 'what they may do').choices(['viewer', 'contributor', 'approver']).default('viewer'),
    )
    .option('--hub', 'every session, now and later')
    .addOption(new Option('--expires <time>', 'how long it lasts').argParser(duration).default(7 * 86_400, '7d'))
    .action(lazily(sharing, 'share'));
  hubCommand(share, 'list', "List the invitations and the owner's tokens", 'share list').action(
    lazily(sharing, 'listShares'),
  );
  hubCommand(
    share,
    'revoke <id-or-name>',
    'End an invitation or a token, and disconnect whoever uses it',
    'share revoke phone',
  ).action(lazily(sharing, 'revokeShare'));
}
