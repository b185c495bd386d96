// Where the built command and the test dependencies' agents are. Nothing here looks at the machine's PATH.
import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';

export const acphub = join(import.meta.dirname, '../../dist/acphub.cjs');
export const testModules = join(import.meta.dirname, '../agents/node_modules');

/** Node 24, from npm's builds of it. */
export const testNode = join(
  testModules,
  `node-${process.platform === 'darwin' && process.arch === 'arm64' ? 'bin-' : ''}${process.platform}-${process.arch}/bin/node`,
);

const native = (prefix) => `${prefix}-${process.platform}-${process.arch}`;
const orMusl = (folder) => (existsSync(folder) ? folder : `${folder}-musl`);

/** The oldest releases that acphub takes. The project "oldest" runs the drivers' suites on them. */
export const usesOldestAgents = process.env.AGENTS === 'oldest';
const driven = usesOldestAgents ? join(testModules, '../oldest/node_modules') : testModules;

export const AGENTS = {
  claude: join(orMusl(join(driven, native('@anthropic-ai/claude-code'))), 'claude'),
  codex: join(driven, '.bin/codex'),
  gemini: join(testModules, '.bin/gemini'),
};

export const opencode = join(orMusl(join(testModules, native('opencode'))), 'bin/opencode');

/** Makes a folder of commands, and returns a PATH on which they come before anything of the machine's. */
export function pathWithAgents(folder) {
  const commands = { node: process.execPath, acphub, ...AGENTS };
  mkdirSync(folder, { recursive: true });
  for (const [name, target] of Object.entries(commands)) symlinkSync(target, join(folder, name));
  return `${folder}:/usr/bin:/bin`;
}
