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

const claudePackage = join(testModules, `@anthropic-ai/claude-code-${process.platform}-${process.arch}`);

/** Makes a folder of commands, and returns a PATH on which they come before anything of the machine's. */
export function pathWithAgents(folder) {
  const commands = {
    node: process.execPath,
    acphub,
    claude: join(existsSync(claudePackage) ? claudePackage : `${claudePackage}-musl`, 'claude'),
    codex: join(testModules, '.bin/codex'),
    gemini: join(testModules, '.bin/gemini'),
  };
  mkdirSync(folder, { recursive: true });
  for (const [name, target] of Object.entries(commands)) symlinkSync(target, join(folder, name));
  return `${folder}:/usr/bin:/bin`;
}
