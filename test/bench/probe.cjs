// Loaded into a measured process with --require, to tell the benchmark its CPU time and memory. A keeper passes it on.
const { connect } = require('node:net');

const benchmark = connect(process.env.BENCH_SOCKET);
benchmark.on('data', () => {
  const { user, system } = process.cpuUsage();
  const peakRss = process.resourceUsage().maxRSS * 1024;
  benchmark.write(
    JSON.stringify({ pid: process.pid, cpuMicros: user + system, rss: process.memoryUsage.rss(), peakRss }),
  );
});
benchmark.on('error', () => {}).unref();
