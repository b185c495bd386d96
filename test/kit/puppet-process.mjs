// An agent process with no mind of its own: it joins its stdio to a test's socket, and obeys lines that start with "!".
import { spawn } from 'node:child_process';
import { connect } from 'node:net';
import { createInterface } from 'node:readline';

const test = connect(process.argv[2]);
const report = (fields) => test.write(`${JSON.stringify(fields)}\n`);

const orders = {
  exit: ({ code, stderr = '' }) =>
    process.stderr.write(stderr, () => process.stdout.write('', () => process.exit(code))),
  write: ({ stream, text, times = 1 }) => process[stream].write(text.repeat(times)),
  die: () => process.kill(process.pid, 'SIGKILL'),
  ignoreSigterm: () => process.on('SIGTERM', () => {}),
  spawn({ script, ...options }) {
    const helper = spawn(process.execPath, ['-e', `${script}; console.log(); setInterval(() => {}, 1e6)`], options);
    helper.stdout.once('data', () => report({ spawned: helper.pid }));
  },
};

report({ pid: process.pid, env: process.env });
process.stdin.pipe(test, { end: false });
createInterface({ input: test }).on('line', (line) => {
  if (!line.startsWith('!')) return process.stdout.write(`${line}\n`) || test.pause();
  const { order, ...details } = JSON.parse(line.slice(1));
  orders[order](details);
});
// Like a busy agent, it outlives its stdin. It does not outlive the test.
process.stdout.on('error', () => {}).on('drain', () => test.resume());
test.on('error', () => {}).on('close', () => process.exit(0));
