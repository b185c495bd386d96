// Loaded into a measured process with --import, to tell the benchmark its CPU time and memory.
process.on('message', () => {
  const { user, system } = process.cpuUsage();
  process.send({
    cpuMicros: user + system,
    rss: process.memoryUsage.rss(),
    peakRss: process.resourceUsage().maxRSS * 1024,
  });
});
process.channel?.unref();
