// usage: npm run bench -- [--quick] [--multiplex PATH] [SECTION...]
// --quick shrinks every load, to check that the benchmark runs. Its figures mean nothing.
// --multiplex names a built acp-multiplex, which fan-out then compares with in place of the baseline.
import { availableParallelism, cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { adapters } from './sections/adapters.mjs';
import { cluster } from './sections/cluster.mjs';
import { command } from './sections/command.mjs';
import { dashboard } from './sections/dashboard.mjs';
import { fanOut } from './sections/fan-out.mjs';
import { history } from './sections/history.mjs';
import { interfaces } from './sections/interfaces.mjs';
import { isolation } from './sections/isolation.mjs';
import { keeper } from './sections/keeper.mjs';
import { machines } from './sections/machines.mjs';
import { shapes } from './sections/shapes.mjs';
import { terminal } from './sections/terminal.mjs';
import { waits } from './sections/waits.mjs';
import { work } from './sections/work.mjs';

const SECTIONS = {
  'fan-out': fanOut,
  history,
  isolation,
  waits,
  keeper,
  adapters,
  command,
  shapes,
  interfaces,
  dashboard,
  terminal,
  work,
  machines,
  cluster,
};

const { values, positionals } = parseArgs({
  options: { quick: { type: 'boolean' }, multiplex: { type: 'string' } },
  allowPositionals: true,
});
const unknown = positionals.find((name) => !SECTIONS[name]);
if (unknown) throw new Error(`There is no section "${unknown}". Choose from: ${Object.keys(SECTIONS).join(', ')}.`);

const figure = (value) => value.toLocaleString('en-US', { maximumSignificantDigits: 3 });
const row = (...cells) => console.log(`| ${cells.join(' | ')} |`);
const verdict = (met) => (met ? 'met' : '**missed**');

const report = {
  /** acphub's figure should be `target` times smaller than the other. */
  less: (work, ours, other, target) =>
    row(
      work,
      figure(ours),
      figure(other),
      `${figure(other / ours)}× less`,
      target ? `${target}×: ${verdict(other / ours >= target)}` : '',
    ),
  more: (work, ours, other, target) =>
    row(
      work,
      figure(ours),
      figure(other),
      `${figure(ours / other)}×`,
      target ? `${target}×: ${verdict(ours / other >= target)}` : '',
    ),
  /** acphub's figure should be at most `limit` times the other. */
  within: (work, ours, other, limit) =>
    row(
      work,
      figure(ours),
      figure(other),
      `${figure(ours / other)}×`,
      limit ? `≤ ${limit}×: ${verdict(ours / other <= limit)}` : '',
    ),
  under: (work, ours, limit, other) =>
    row(
      work,
      figure(ours),
      other === undefined ? '' : figure(other),
      '',
      limit === undefined ? '' : `≤ ${limit}: ${verdict(ours <= limit)}`,
    ),
};

console.log(
  `${availableParallelism()} cores of ${cpus()[0].model}, ${process.platform}, Node ${process.versions.node}`,
);
for (const name of positionals.length > 0 ? positionals : Object.keys(SECTIONS)) {
  console.log(`\n### ${name}\n\n| Work | acphub | Beside | Ratio | Target |\n|---|--:|--:|--:|---|`);
  await SECTIONS[name]({
    report,
    multiplex: values.multiplex,
    rounds: values.quick ? 1 : 5,
    scale: (size) => (values.quick ? Math.ceil(size / 50) : size),
  });
}
process.exit();
