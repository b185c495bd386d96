import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { BUILT_IN_AGENTS, DRIVERS, type Profile, resolveProfiles } from '@acphub/agents';
import { inheritable } from '@acphub/protocol';
import { DEFAULT_TIMEOUTS } from '@acphub/session';
import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from 'jsonc-parser';
import { z } from 'zod';
import { builtFile } from '../installation.ts';

const seconds = (fallback: number, description: string) =>
  z.number().positive().max(2_000_000).default(fallback).describe(description);
const text = z.string().regex(/^[^\0]*$/, 'expected no NUL character');

const agent = z.strictObject({
  driver: z.enum(DRIVERS).optional().describe('How to talk to it. Needed unless the name is a built-in one.'),
  command: text.min(1).optional().describe('The program: a name on PATH, or a path. Its arguments go in "args".'),
  args: z.array(text).optional(),
  env: z
    .record(z.string(), z.union([text, z.number(), z.boolean()], 'expected a string'))
    .optional()
    .describe("Added to the session's environment."),
  authMethod: text.optional().describe('For an ACP agent that wants a login: the id of the method to call.'),
});

export const configSchema = z.strictObject({
  $schema: z.string().optional(),
  defaultAgent: z.string().optional().describe('Otherwise, the first built-in agent that is installed.'),
  agents: z.record(z.string(), agent).default({}),
  projects: z
    .record(
      z.string(),
      z.strictObject({
        setup: text.optional().describe('A shell command that runs in each new worktree, before its first turn.'),
      }),
    )
    .default({})
    .describe("Settings for each project, by its folder's full path."),
  host: z.string().min(1).default('127.0.0.1').describe('The address to listen on.'),
  port: z.int().min(0).max(65_535).optional(),
  publicUrl: z
    .url({ protocol: /^https?$/ })
    .optional()
    .describe('The address that people use, as links show it.'),
  tls: z.strictObject({ cert: text, key: text }).optional().describe('PEM files, relative to the home folder.'),
  behindProxy: z
    .boolean()
    .optional()
    .describe('A proxy provides TLS, so the hub may listen beyond loopback without it.'),
  maxAgents: z
    .int()
    .min(1)
    .default(256)
    .describe('How many agents may run at once. Idle ones are put to sleep to make room.'),
  nats: z
    .strictObject({ url: text, creds: text, ca: text, cert: text, key: text, replicas: z.int().min(1).max(5) })
    .partial()
    .optional()
    .describe('Makes the hub a gateway of a cluster. Files are relative to the home folder.'),
  timeouts: z
    .strictObject({
      start: seconds(DEFAULT_TIMEOUTS.start, 'Seconds for an agent to start.'),
      cancel: seconds(DEFAULT_TIMEOUTS.cancel, 'Seconds for an agent to end a cancelled turn, before it is replaced.'),
      idle: seconds(DEFAULT_TIMEOUTS.idle, 'Seconds until an idle agent is put to sleep.'),
      setup: seconds(DEFAULT_TIMEOUTS.setup, "Seconds for a worktree's setup command, and for a landing's hooks."),
    })
    .prefault({}),
  webhook: z
    .strictObject({
      url: z.url({ protocol: /^https?$/ }),
      format: z.enum(['json', 'ntfy', 'slack']).default('json'),
      headers: z.record(z.string(), z.string()).default({}),
    })
    .optional()
    .describe('Called when a session needs action, finishes or fails while nobody is looking.'),
});

export type Config = z.output<typeof configSchema>;

type Path = (string | number)[];
type Mistake = { path: Path; message: string };

function mistakesOfMeaning({ agents, defaultAgent, projects }: Config): Mistake[] {
  const names = [...BUILT_IN_AGENTS, ...Object.keys(agents)];
  const mistakes: Mistake[] = [];
  for (const [name, { driver, command }] of Object.entries(agents)) {
    if (BUILT_IN_AGENTS.includes(name)) continue;
    if (!driver) mistakes.push({ path: ['agents', name], message: `needs a "driver": ${DRIVERS.join(', ')}` });
    else if (driver === 'acp' && !command) mistakes.push({ path: ['agents', name], message: 'needs a "command"' });
  }
  for (const folder of Object.keys(projects).filter((folder) => !/^~?\//.test(folder)))
    mistakes.push({ path: ['projects', folder], message: 'is not a full path; begin it with / or ~/' });
  if (defaultAgent !== undefined && !names.includes(defaultAgent)) {
    mistakes.push({
      path: ['defaultAgent'],
      message: `is not an agent; choose from ${[...new Set(names)].join(', ')}`,
    });
  }
  return mistakes;
}

function repeatedKey(node: Node): Node | undefined {
  const keys = node.type === 'object' ? (node.children ?? []).map((property) => property.children?.[0]) : [];
  const repeated = keys.find((key, index) => keys.findIndex((other) => other?.value === key?.value) < index);
  return repeated ?? node.children?.map(repeatedKey).find(Boolean);
}

/** Reads JSON with comments and trailing commas. Messages name lines and keys but never values, which may be secrets. */
export function parseConfig(source: string, file: string): Config {
  const mistake = (offset: number | undefined, message: string) => {
    const line = offset === undefined ? '' : `, line ${source.slice(0, offset).split(/\r\n?|\n/).length}`;
    return new Error(`${file}${line}: ${message}. Correct the file and try again.`);
  };
  if (/[\0\ufffd]/.test(source)) throw mistake(undefined, 'it is not UTF-8 text; save it as UTF-8');
  const errors: ParseError[] = [];
  const tree = parseTree(source, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error)
    throw mistake(
      error.offset,
      printParseErrorCode(error.error)
        .replace(/\B[A-Z]/g, ' $&')
        .toLowerCase(),
    );
  const repeated = tree && repeatedKey(tree);
  if (repeated) throw mistake(repeated.offset, `"${repeated.value}" is given twice`);

  const parsed = configSchema.safeParse(tree ? getNodeValue(tree) : {});
  const [first] = parsed.success
    ? mistakesOfMeaning(parsed.data)
    : parsed.error.issues.map((issue): Mistake => {
        if (issue.code !== 'unrecognized_keys')
          return { path: issue.path as Path, message: `is wrong: ${issue.message}` };
        return {
          path: [...(issue.path as Path), issue.keys[0] ?? ''],
          message: 'is not a setting; check its spelling',
        };
      });
  if (parsed.success && !first) return parsed.data;
  const { path = [], message } = first ?? {};
  throw mistake(
    tree && findNodeAtLocation(tree, [...path])?.offset,
    `${path.length > 0 ? `"${path.join('.')}"` : 'the file'} ${message}`,
  );
}

/** Returns a function that gives the configuration as the file has it at that moment. */
export function configReader(file: string): () => Config {
  let last: { source: string; config: Config } | undefined;
  return () => {
    // TextDecoder drops a byte-order mark.
    const source = existsSync(file) ? new TextDecoder().decode(readFileSync(file)) : '';
    if (last?.source !== source) last = { source, config: parseConfig(source, file) };
    return last.config;
  };
}

export function profilesOf({ agents }: Config): Profile[] {
  const overrides = Object.entries(agents).map(([name, { command, env, ...rest }]) => [
    name,
    {
      ...rest,
      ...(command && { command: command.replace(/^~(?=\/)/, homedir()) }),
      ...(env && { env: Object.fromEntries(Object.entries(env).map(([key, value]) => [key, String(value)])) }),
    },
  ]);
  return resolveProfiles(Object.fromEntries(overrides), builtFile('demo-agent.js'));
}

/** The real agents, as a session that this command made would start them. */
export const profilesHere = (config: Config): Profile[] =>
  profilesOf(config).flatMap((profile) =>
    profile.name === 'demo' ? [] : { ...profile, inherited: inheritable(process.env) },
  );
