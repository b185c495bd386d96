export type Env = Record<string, string>;

/** The hub's and NATS's variables may hold credentials. */
const CREDENTIALS = /^(ACPHUB|NATS)_/;
/** git sets these for its hooks, and they would point an agent's git at the repository that the hook ran in. */
const GIT_REPOSITORY =
  /^GIT_(DIR|WORK_TREE|IMPLICIT_WORK_TREE|COMMON_DIR|INDEX_FILE|PREFIX|INTERNAL_SUPER_PREFIX|CONFIG|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|GRAFT_FILE|SHALLOW_FILE|NO_REPLACE_OBJECTS|REPLACE_REF_BASE)$/;
const SHELL_POSITION = /^(OLDPWD|SHLVL|_)$/;

/** The part of a process's environment that agents may inherit. */
export function inheritable(env: Record<string, string | null | undefined>): Env {
  const inherited = ([name, value]: [string, unknown]) =>
    typeof value === 'string' && ![CREDENTIALS, GIT_REPOSITORY, SHELL_POSITION].some((names) => names.test(name));
  return Object.fromEntries(Object.entries(env).filter(inherited)) as Env;
}
