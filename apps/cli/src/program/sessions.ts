import { type Command, Option } from 'commander';
import { duration, label, repeatable } from './arguments.ts';
import { hubCommand, lazily, URL_OPTION } from './define.ts';

const prompting = () => import('../commands/prompting.ts');
const watching = () => import('../commands/watching.ts');
const attaching = () => import('../commands/attach.ts');
const approving = () => import('../commands/approving.ts');
const controlling = () => import('../commands/controlling.ts');

const withNewSessionOptions = (command: Command) =>
  command
    .option('--agent <name>', 'claude, codex, gemini, opencode, qwen, copilot, demo, or one from config.json')
    .option('--cwd <dir>', 'the folder to work in', '.')
    .option('--name <name>', 'a name to address it by')
    .option('--mode <mode>', 'such as plan')
    .option('--model <model>', 'one that `acphub set` lists')
    .option('--worktree', 'work in a new git worktree and branch')
    .option('--base <ref>', "for a worktree: what it begins from (default: the project's HEAD)")
    .option('--branch <name>', "for a worktree: its new branch (default: after the session's name)")
    .option('--wire-log', "record the agent's wire, for a bug report")
    .option('--worker <name>', 'the machine to run on; a repository of this one goes along')
    .option('--in-place', "with --worker: --cwd is that machine's own folder, so send nothing")
    .option('--label <key=value>', 'a label that the worker must have', label);

const withPromptOptions = (command: Command) =>
  command
    .option('--attach <file>', 'send a file or an image too; may be repeated', repeatable)
    .addOption(
      new Option('--on-ask <policy>', 'default: ask at a terminal, reject without one').choices([
        'ask',
        'reject',
        'allow',
        'wait',
      ]),
    );

export function addSessionCommands(program: Command) {
  program.commandsGroup('Working:');
  withPromptOptions(
    withNewSessionOptions(
      hubCommand(
        program,
        'run [prompt...]',
        'Run one turn in a new session: the reply on stdout, progress on stderr',
        'run --agent demo hello',
        'git diff | acphub run "Review this:" -',
      ),
    ),
  ).action(lazily(prompting, 'run'));

  withNewSessionOptions(
    hubCommand(
      program,
      'new [prompt...]',
      'Start a session and print its id',
      'new --agent codex --name fix-login --worktree',
      'new --attach "Fix the login"',
    ),
  )
    .addOption(new Option('--attach', 'go straight into it, in this terminal').conflicts('json'))
    .action((words, options) =>
      (options.attach ? lazily(attaching, 'createAndAttach') : lazily(prompting, 'create'))(words, options),
    );

  withPromptOptions(
    hubCommand(
      program,
      'send <session> [prompt...]',
      'Send a prompt, or queue it; "-" or no prompt reads stdin',
      'send fix-login "Add a test" --key nightly-1',
      'send fix-login --steer "Use the old API"',
    ),
  )
    .option('--steer', 'join the running turn, if the agent can')
    .option('--key <key>', 'run at most once, however often it is sent')
    .option('--wait', 'show the turn, as `run` does')
    .action(lazily(prompting, 'send'));

  program
    .command('attach [session]')
    .description('Work in your sessions from this terminal; leaving it leaves the agents running')
    .option(...URL_OPTION)
    .action(lazily(attaching, 'attach'));

  hubCommand(
    program,
    'approve <session>',
    "Allow the session's oldest request, or answer its question",
    'approve fix-login',
    'approve fix-login --answer Postgres',
  )
    .option('--ask <id>', 'only this request, as `acphub status` names it')
    .option('--option <id>', 'choose this option, such as allow_always')
    .option('--answer <[field=]value>', 'for a question; may be repeated', repeatable)
    .action(lazily(approving, 'approve'));
  hubCommand(program, 'deny <session>', "Reject the session's oldest request", 'deny fix-login')
    .option('--ask <id>', 'only this request')
    .option('-m, --message <text>', 'tell the agent why, or what to do instead')
    .action(lazily(approving, 'deny'));
  hubCommand(program, 'cancel <session>', 'Stop the running turn and background work', 'cancel fix-login --queue')
    .option('--queue', 'withdraw the queued prompts, which are otherwise held')
    .action(lazily(controlling, 'cancel'));
  hubCommand(
    program,
    'resume <session>',
    'Release the prompts that a failed or stopped turn has held',
    'resume fix-login',
  ).action(lazily(controlling, 'resume'));
  hubCommand(
    program,
    'retry <session>',
    "Go on with the turn that failed, or run a worktree's setup again",
    'retry fix-login --at-reset',
  )
    .option('--at-reset', 'when the usage limit resets')
    .action(lazily(controlling, 'retry'));
  hubCommand(
    program,
    'set <session> [option] [value]',
    "Change an option, or list the choices; `env` gives the session this shell's environment",
    'set fix-login',
    'set fix-login mode plan',
    'set fix-login env',
  ).action(lazily(controlling, 'set'));
  hubCommand(
    program,
    'sleep <session>',
    "Stop an idle session's agent until the next prompt",
    'sleep fix-login',
  ).action(lazily(controlling, 'sleep'));
  hubCommand(program, 'rename <session> <name>', 'Name a session', 'rename 3f2a fix-login').action(
    lazily(controlling, 'rename'),
  );
  hubCommand(
    program,
    'rm <session...>',
    'Delete sessions; uncommitted work in a worktree is kept',
    'rm fix-login',
  ).action(lazily(controlling, 'remove'));

  program.commandsGroup('Watching:');
  hubCommand(program, 'ls', 'List the sessions', 'ls --watch')
    .option('-w, --watch', 'keep the list live')
    .addOption(new Option('--archived', 'only the archived sessions').conflicts('watch'))
    .option('--cwd <dir>', "only this folder's sessions, with those in its worktrees")
    .option('--mine', 'only the sessions that you made')
    .option('--by <name>', 'only those that this person made')
    .action(lazily(() => import('../commands/ls.ts'), 'ls'));
  hubCommand(program, 'status [session]', 'Show a session in full, or the hub', 'status fix-login').action(
    lazily(() => import('../commands/status.ts'), 'status'),
  );
  hubCommand(program, 'plan <session>', 'Show the checklist, and the plan that is proposed', 'plan fix-login').action(
    lazily(watching, 'plan'),
  );
  hubCommand(program, 'log <session>', 'Print the conversation', 'log -f fix-login')
    .option('-f, --follow', 'go on printing as it grows')
    .action(lazily(watching, 'log'));
  hubCommand(
    program,
    'wait <session...>',
    'Wait until sessions are idle, or need action',
    'wait fix-login --for any --timeout 10m',
    'wait --any fix-login add-tests',
  )
    .addOption(
      new Option('--for <state>', '"any" is whichever comes first').choices(['idle', 'action', 'any']).default('idle'),
    )
    .option('--timeout <time>', 'give up after this long, with exit code 124', duration)
    .option('--all', 'until each of the sessions has got there (default)')
    .addOption(new Option('--any', 'until the first of them has').conflicts('all'))
    .action(lazily(() => import('../commands/wait.ts'), 'wait'));
}
