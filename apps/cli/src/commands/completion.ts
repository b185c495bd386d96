// Completion for shells. Each script asks `acphub complete`, so it never falls behind the program.
import type { HubClient } from '@acphub/client';
import type { Command } from 'commander';
import { withClient } from '../connect.ts';
import { oneLine, print } from '../terminal/output.ts';

const SCRIPTS = {
  bash: `_acphub() {
  local value rest
  COMPREPLY=()
  while IFS=$'\\t' read -r value rest; do
    [[ \${COMP_WORDS[COMP_CWORD]} == [\\"\\']* ]] || value=\${value// /\\\\ }
    COMPREPLY+=("$value")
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
type Source = (client: HubClient, command: Command) => Promise<Candidate[]>;

/** No shell gives these characters a meaning, but for the space. A session with another name is offered by its id. */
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

/** By the name of an argument or an option. */
const SOURCES: Record<string, Source | undefined> = {
  session: sessions,
  worker: workers,
  to: workers,
  agent: async (client) =>
    (await client.request('_acphub/agents', {})).agents.flatMap(({ name, installed }) => (installed ? [[name]] : [])),
};

async function candidates(program: Command, earlier: string[], typed: string): Promise<Candidate[]> {
  let [command, position, url] = [program, 0, undefined as string | undefined];
  let option: Command['options'][number] | undefined;
  for (const word of earlier) {
    const subcommand = position === 0 && !option ? command.commands.find((each) => each.name() === word) : undefined;
    if (option?.name() === 'url') url = word;
    if (subcommand) command = subcommand;
    else if (!option && !word.startsWith('-')) position++;
    option = command.options.find(({ long, short, required }) => required && (long === word || short === word));
  }
  const help = command.createHelp();
  if (!option && typed.startsWith('-'))
    return help.visibleOptions(command).map(({ long = '', description }) => [long, description]);
  const last = command.registeredArguments.at(-1);
  const slot = option ?? command.registeredArguments[position] ?? (last?.variadic ? last : undefined);
  const subcommands = position === 0 && !option ? help.visibleCommands(command) : [];
  const source =
    slot &&
    SOURCES[command.parent?.name() === 'workers' && !option && command.name() !== 'invite' ? 'worker' : slot.name()];
  // Pressing Tab starts no hub.
  const asked =
    source && withClient({ url, start: false, sharesEnv: false }, (client) => source(client, command)).catch(() => []);
  return [
    ...subcommands.map((each): Candidate => [each.name(), each.description()]),
    ...(slot?.argChoices ?? []).map((choice): Candidate => [choice]),
    ...((await asked) ?? []).filter(([word]) => isPlain(word)),
  ];
}

/** Prints a line for each word that fits the last of `words`. It fails if there is none, and the shell offers files. */
export async function complete(words: string[], _: unknown, { parent }: Command) {
  const typed = (words.at(-1) ?? '').replace(/^["']|\\(.)/g, '$1');
  const fitting = (await candidates(parent as Command, words.slice(0, -1), typed)).filter(([word]) =>
    word.startsWith(typed),
  );
  for (const [word, description = ''] of fitting) print(`${word}\t${oneLine(description)}`);
  if (fitting.length === 0) process.exitCode = 1;
}
