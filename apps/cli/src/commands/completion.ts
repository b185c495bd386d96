// Completion for shells. Each script asks `acphub complete`, so it never falls behind the program.
import { choicesOf, type HubClient } from '@acphub/client';
import type { Argument, Command, Option } from 'commander';
import { resolveSession, withClient } from '../connect.ts';
import { oneLine, print } from '../terminal/output.ts';

const SCRIPTS = {
  // Bash replaces only what follows the `=` of `--agent=cl`, so the option is cut from each reply.
  bash: `_acphub() {
  local value rest
  COMPREPLY=()
  while IFS=$'\\t' read -r value rest; do
    [[ \${COMP_WORDS[COMP_CWORD]} == [\\"\\']* ]] || value=\${value// /\\\\ }
    COMPREPLY+=("\${value#--*=}")
  done < <(acphub complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _acphub acphub`,
  zsh: `#compdef acphub
_acphub() {
  local -a found=(\${(f)"$(acphub complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  found=("\${(@)found/$'\\t'/:}")
  _describe acphub found || _files
}
if [[ $funcstack[1] == _acphub ]]; then _acphub; else compdef _acphub acphub; fi`,
  fish: `function __acphub_complete
  acphub complete -- (commandline -opc)[2..] "$(commandline -ct)" 2>/dev/null; or __fish_complete_path (commandline -ct)
end
complete -c acphub -f -a '(__acphub_complete)'`,
};

export const script = (shell: keyof typeof SCRIPTS) => print(SCRIPTS[shell]);

type Candidate = [word: string, description?: string];
/** `args` are the command's arguments before the one that is being typed. */
type Source = (client: HubClient, command: Command, args: string[]) => Promise<Candidate[]>;

/** Whether a shell gives no character of the word a meaning, apart from spaces. Only such words are offered. */
const isPlain = (word: string) => /^[\p{L}\p{N}_][\p{L}\p{M}\p{N} _.,/+-]*$/u.test(word);

const workers: Source = async (client) =>
  (await client.request('_acphub/workers', {})).workers.map(({ name }) => [name]);

const sessions: Source = async (client, command) => {
  const { sessions: all } = await client.request('_acphub/sessions', { archived: command.name() === 'unarchive' });
  const isAddress = (name: string) => isPlain(name) && all.filter((other) => other.name === name).length === 1;
  return all.map(({ id, name, status }) =>
    isAddress(name) ? [name, status.replace('_', ' ')] : [id.slice(0, 8), name],
  );
};

async function optionsOf(client: HubClient, reference = '') {
  const { state } = await client.request('_acphub/state', { sessionId: await resolveSession(client, reference) });
  return state.options;
}

const sessionOptions: Source = async (client, _, [session]) => [
  ...(await optionsOf(client, session)).map(({ id, name }): Candidate => [id, name]),
  ['env', "This shell's environment"],
];

const optionValues: Source = async (client, _, [session, optionId]) => {
  const option = (await optionsOf(client, session)).find(({ id }) => id === optionId);
  if (!option) return [];
  return option.type === 'select' ? choicesOf(option).map(({ value, name }) => [value, name]) : [['true'], ['false']];
};

/** By the name of an argument or an option. */
const SOURCES: Record<string, Source | undefined> = {
  session: sessions,
  worker: workers,
  to: workers,
  agent: async (client) =>
    (await client.request('_acphub/agents', {})).agents.flatMap(({ name, installed }) => (installed ? [[name]] : [])),
};

function sourceOf(command: Command, slot: Option | Argument): Source | undefined {
  const isArgument = command.registeredArguments.includes(slot as Argument);
  if (isArgument && command.name() === 'set' && slot.name() !== 'session')
    return slot.name() === 'option' ? sessionOptions : optionValues;
  if (isArgument && command.parent?.name() === 'workers' && ['drain', 'remove'].includes(command.name()))
    return workers;
  return SOURCES[slot.name()];
}

async function candidates(program: Command, earlier: string[], typed: string): Promise<Candidate[]> {
  let command = program;
  let url: string | undefined;
  /** The option whose value the next word is. */
  let option: Option | undefined;
  const args: string[] = [];
  const takesSubcommand = () => args.length === 0 && !option;
  for (const word of earlier) {
    const subcommand = takesSubcommand() ? command.commands.find((each) => each.name() === word) : undefined;
    if (option?.name() === 'url') url = word;
    if (subcommand) command = subcommand;
    else if (!option && !word.startsWith('-')) args.push(word);
    option = command.options.find(({ long, short, required }) => required && (long === word || short === word));
  }
  const help = command.createHelp();
  if (!option && typed.startsWith('-'))
    return help.visibleOptions(command).map(({ long = '', description }) => [long, description]);
  const last = command.registeredArguments.at(-1);
  const slot = option ?? command.registeredArguments[args.length] ?? (last?.variadic ? last : undefined);
  const subcommands = takesSubcommand() ? help.visibleCommands(command) : [];
  const source = slot && sourceOf(command, slot);
  // Pressing Tab starts no hub.
  const asked =
    source &&
    withClient({ url, start: false, sharesEnv: false }, (client) => source(client, command, args)).catch(() => []);
  return [
    ...subcommands.map((each): Candidate => [each.name(), each.description()]),
    ...(slot?.argChoices ?? []).map((choice): Candidate => [choice]),
    ...((await asked) ?? []).filter(([word]) => isPlain(word)),
  ];
}

/** Bash makes words of their own of each `=` and `:`, as in `--url=https://hub`. This joins them to their neighbours. */
function rejoined(words: string[]): string[] {
  const isBreak = (word = '') => /^[=:]+$/.test(word);
  const joined: string[] = [];
  for (const [index, word] of words.entries())
    joined.push(isBreak(word) || (word && isBreak(words[index - 1])) ? (joined.pop() ?? '') + word : word);
  return joined;
}

/** Shells pass on the quotes and backslashes that were typed. */
const unquoted = (word: string) => word.replace(/^["']|["']$|\\(.)/g, '$1');

/** `--agent=cl` as an option and its value, and any other word as it is. */
const splitAtEquals = (word: string) => /^(--[\w-]+)=(.*)$/s.exec(word)?.slice(1) ?? [word];

/** Prints a line for each word that fits the last of `given`. It fails if there is none, and the shell offers files. */
export async function complete(given: string[], _: unknown, { parent }: Command) {
  const words = rejoined(given);
  const [option, value] = splitAtEquals(words.at(-1) ?? '');
  const prefix = value === undefined ? '' : `${option}=`;
  const earlier = words.flatMap(splitAtEquals).map(unquoted);
  const typed = earlier.pop() ?? '';
  const fitting = (await candidates(parent as Command, earlier, typed)).filter(([word]) => word.startsWith(typed));
  for (const [word, description = ''] of fitting) print(`${prefix}${word}\t${oneLine(description)}`);
  if (fitting.length === 0) process.exitCode = 1;
}
