import { type Command, Option } from 'commander';
import { count } from './arguments.ts';
import { hubCommand, lazily } from './define.ts';

const diffing = () => import('../commands/diff.ts');
const work = () => import('../commands/work.ts');

const withUndoOptions = (command: Command) =>
  command
    .option('--turn <n>', 'this turn, counted from 1', count)
    .option('-n, --dry-run', 'only show what it would do')
    .option('-y, --yes', "also files that the agent's edit calls did not touch");

export function addWorkCommands(program: Command) {
  program.commandsGroup('Reviewing and landing:');
  hubCommand(
    program,
    'diff <session>',
    "Show a session's changes, as a patch that `git apply` takes",
    'diff fix-login',
    'diff fix-login --step 2 --stat',
  )
    .addOption(new Option('--turn <n>', 'only this turn, counted from 1').argParser(count).conflicts('step'))
    .option('--step <n>', 'only this step of the checklist', count)
    .option('--stat', 'only the files, with their counts')
    .addOption(new Option('--list', 'list the turns, with their numbers').conflicts(['turn', 'step', 'stat']))
    .action(lazily(diffing, 'diff'));
  withUndoOptions(
    hubCommand(
      program,
      'undo <session>',
      "Take back the last turn's changes to files, and keep later edits",
      'undo fix-login',
      'undo fix-login --turn 2 --dry-run',
    ),
  ).action(lazily(work, 'undo'));
  withUndoOptions(hubCommand(program, 'redo <session>', 'Bring back what was last undone', 'redo fix-login')).action(
    lazily(work, 'redo'),
  );
  hubCommand(
    program,
    'land <session>',
    "Commit a worktree's work, and merge it into the branch that it began from",
    'land fix-login --squash --archive',
    'land fix-login --push -m "Fix the login"',
  )
    .option('--squash', 'as one commit')
    .addOption(new Option('--push', 'push its branch instead').conflicts(['squash', 'into']))
    .option('-m, --message <text>', "the commit's message (default: the session's name)")
    .option('--into <branch>', 'another branch to land on')
    .option('--all', "every file as it is: also outside the session's folder, or staged in another version")
    .option('--hand-over', 'if something is in the way, ask the agent to deal with it')
    .option('--archive', 'archive the session once it has landed')
    .action(lazily(work, 'land'));
  hubCommand(
    program,
    'archive <session>',
    'Take a session out of the lists and free its worktree; its history and work are kept',
    'archive fix-login',
  ).action(lazily(work, 'archive'));
  hubCommand(
    program,
    'unarchive <session>',
    'Bring a session back, with its uncommitted work',
    'unarchive fix-login',
  ).action(lazily(work, 'unarchive'));
  hubCommand(
    program,
    'path <session>',
    "Print a session's folder",
    'cd "$(acphub path fix-login)"',
    'path fix-login --set ~/code/shop',
  )
    .option('--set <folder>', 'where its folder, or the project of its worktree, has moved to')
    .action(lazily(work, 'path'));
}
