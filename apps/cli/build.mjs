// Bundles the command, its helper programs and the client library into the root's dist/.
import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, parse, relative } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';

const root = join(import.meta.dirname, '../..');
const dist = join(root, 'dist');
const common = {
  absWorkingDir: root,
  outdir: dist,
  bundle: true,
  format: 'esm',
  target: 'es2023',
  logLevel: 'warning',
};

rmSync(dist, { recursive: true, force: true });

const node = {
  ...common,
  platform: 'node',
  metafile: true,
  minifyWhitespace: true,
  minifySyntax: true,
  // jsonc-parser's default entry hides its requires from the bundler.
  mainFields: ['module', 'main'],
  external: ['@photostructure/sqlite'],
  define: {
    'process.env.NODE_ENV': '"production"',
    'process.env.WS_NO_BUFFER_UTIL': 'true',
    'process.env.WS_NO_UTF_8_VALIDATE': 'true',
  },
};

// Loading is most of a short command's time. So the short commands share one small CommonJS file, which Node loads
// fastest, and the commands that need much more code are ES modules beside it.
const HEAVY = ['serve.ts', 'worker.ts', 'doctor.ts', 'login.ts', 'backup.ts', 'attach.ts'];
const commandName = (file) => `commands/${parse(file).name}`;
const heavyCommandsApart = {
  name: 'heavy-commands-apart',
  setup(bundle) {
    const filter = new RegExp(`/commands/(${HEAVY.join('|')})$`);
    bundle.onResolve({ filter }, ({ path }) => ({ path: `./${commandName(path)}.js`, external: true }));
  },
};

const bundles = await Promise.all([
  build({
    ...node,
    entryPoints: { acphub: 'apps/cli/src/main.ts' },
    format: 'cjs',
    define: { ...node.define, 'import.meta.url': '__filename' },
    outExtension: { '.js': '.cjs' },
    plugins: [heavyCommandsApart],
  }),
  build({
    ...node,
    entryPoints: {
      ...Object.fromEntries(HEAVY.map((file) => [commandName(file), `apps/cli/src/commands/${file}`])),
      'schema-file': 'apps/cli/src/hub/schema-file.ts',
      'demo-agent': 'packages/agents/src/demo/agent.ts',
      client: 'packages/client/src/index.ts',
    },
    splitting: true,
    chunkNames: 'chunks/[name]-[hash]',
    // The CommonJS libraries in the bundle call `require`, which an ES module lacks.
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
  }),
]);

await build({ ...common, entryPoints: { 'client.browser': 'packages/client/src/index.ts' }, platform: 'browser' });

// The bundle holds these libraries, so it carries their licences.
const libraries = new Set(
  bundles
    .flatMap(({ metafile }) => Object.keys(metafile.inputs))
    .flatMap((input) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []),
);
const licences = [...libraries].sort().flatMap((library) => {
  const file = readdirSync(join(root, library)).find((name) => /^licen[cs]e/i.test(name));
  return file ? `# ${library.split('node_modules/').at(-1)}\n\n${readFileSync(join(root, library, file), 'utf8')}` : [];
});
writeFileSync(join(dist, 'THIRD-PARTY.txt'), licences.join('\n\n'));

const schemaFile = join(dist, 'schema-file.js');
writeFileSync(join(dist, 'config.schema.json'), execFileSync(process.execPath, [schemaFile]));
rmSync(schemaFile);

const dashboard = join(dist, 'dashboard');
cpSync(join(root, 'apps/dashboard/dist'), dashboard, { recursive: true });
for (const name of readdirSync(dashboard, { recursive: true }).filter((name) => /\.(js|css)$/.test(name))) {
  writeFileSync(join(dashboard, `${name}.gz`), gzipSync(readFileSync(join(dashboard, name)), { level: 9 }));
}

// The workspaces are not installed with the package, so the declarations name each other by path.
const types = join(dist, 'types');
execFileSync(join(root, 'node_modules/.bin/tsc'), ['-p', 'packages/client/tsconfig.types.json'], {
  cwd: root,
  stdio: 'inherit',
});
for (const name of readdirSync(types, { recursive: true }).filter((name) => name.endsWith('.d.ts'))) {
  const file = join(types, name);
  const protocol = relative(dirname(file), join(types, 'protocol/src'));
  const text = readFileSync(file, 'utf8')
    .replace(/(['"])@acphub\/protocol(?:\/(\w+))?\1/g, (_, __, part = 'index') => `'${protocol}/${part}.js'`)
    .replace(/(['"]\.[\w./-]+)\.ts(['"])/g, '$1.js$2');
  writeFileSync(file, text);
}
