import { cpSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { repository } from './scratch.ts';

const { version: built } = JSON.parse(readFileSync(join(repository, 'package.json'), 'utf8'));

/** Puts the built package in a folder, in place of whatever is there, as another version. Returns its command. */
export function install(folder, version) {
  const dist = join(folder, 'dist');
  rmSync(folder, { recursive: true, force: true });
  cpSync(join(repository, 'dist'), dist, { recursive: true, filter: (path) => !path.endsWith('/types') });
  cpSync(join(repository, 'package.json'), join(folder, 'package.json'));
  symlinkSync(join(repository, 'node_modules'), join(folder, 'node_modules'));
  for (const name of readdirSync(dist, { recursive: true }).filter((name) =>
    /^(acphub|chunks\/|commands\/)/.test(name),
  )) {
    const file = join(dist, name);
    writeFileSync(
      file,
      readFileSync(file, 'utf8').replace(`name:"acphub",version:"${built}"`, `name:"acphub",version:"${version}"`),
    );
  }
  return join(dist, 'acphub.cjs');
}
