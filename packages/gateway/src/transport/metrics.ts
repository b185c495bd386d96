import { Counter, Gauge, Registry } from 'prom-client';
import type { Services } from '../services.ts';

/** Read when they are scraped, so that an update pays for none of them. */
export function createMetrics({ directory, fleet, feeds }: Services, connections: () => number): Registry {
  const registry = new Registry();
  const gauge = (name: string, help: string, read: () => number | Promise<number>) =>
    new Gauge({
      name,
      help,
      registers: [registry],
      async collect() {
        this.set(await read());
      },
    });
  const counter = (name: string, help: string, read: () => number) =>
    new Counter({
      name,
      help,
      registers: [registry],
      collect() {
        this.reset();
        this.inc(read());
      },
    });

  gauge('acphub_connections', 'Clients connected to this gateway', connections);
  gauge('acphub_followed_sessions', 'Sessions that this gateway is following', () => feeds.size);
  gauge(
    'acphub_workers',
    'Workers that are alive',
    async () => (await fleet.workers().catch(() => [])).filter(({ state }) => state === 'ready').length,
  );
  counter(
    'acphub_events_total',
    'Events that this gateway has had from the journal as they were committed',
    () => feeds.events,
  );
  gauge('process_resident_memory_bytes', 'Resident memory', () => process.memoryUsage.rss());
  counter(
    'process_cpu_seconds_total',
    'User and system CPU time',
    () => Object.values(process.cpuUsage()).reduce((a, b) => a + b) / 1e6,
  );
  new Gauge({
    name: 'acphub_sessions',
    help: 'Listed sessions, by status',
    labelNames: ['status'],
    registers: [registry],
    async collect() {
      const sessions = await directory.list({ limit: Number.MAX_SAFE_INTEGER });
      this.reset();
      for (const { status } of sessions) this.inc({ status });
    },
  });
  return registry;
}
