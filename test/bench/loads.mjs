import { setTimeout as sleep } from 'node:timers/promises';

const DELIVERY_DEADLINE_MS = 120_000;

/** A new session with `count` clients attached. */
export async function openSession(hub, count, capabilitiesOf = () => ({})) {
  if (hub.openSession) return hub.openSession(count);
  const clients = await Promise.all(Array.from({ length: count }, (_, index) => hub.connect(capabilitiesOf(index))));
  const place = { cwd: hub.place.cwd, mcpServers: [] };
  const { sessionId } = await clients[0].request('session/new', { ...place, _meta: hub.meta });
  await Promise.all(clients.slice(1).map((client) => client.request('session/load', { sessionId, ...place })));
  return {
    sessionId,
    clients,
    close() {
      for (const client of clients) client.transport.close();
    },
  };
}

/** Waits until every client has the whole text, and fails if any has it wrong. */
export async function verified(clients) {
  for (
    const deadline = performance.now() + DELIVERY_DEADLINE_MS;
    !clients.every(({ transcript }) => transcript.complete);
    await sleep(2)
  ) {
    const wrong = clients.find(({ transcript, closed }) => transcript.faults > 0 || closed);
    if (wrong || performance.now() > deadline)
      throw new Error(
        `A client's text is wrong or incomplete: ${JSON.stringify({ ...(wrong ?? clients[0]).transcript, latenciesMicros: undefined })}`,
      );
  }
  return Math.max(...clients.map(({ transcript }) => transcript.lastAt));
}

/** One verified turn. Returns how long it took to reach every client. */
export async function turn({ sessionId, clients }, text) {
  for (const client of clients) client.expect(text);
  const startedAt = performance.now();
  await clients[0].request('session/prompt', { sessionId, prompt: [{ type: 'text', text }] });
  return (await verified(clients)) - startedAt;
}

/** What `work` returns, and the CPU time that the process spent on it. */
export async function withCpu(measured, work) {
  const before = await measured.usageAtRest();
  const result = await work();
  return { result, cpuMicros: (await measured.usageAtRest()).cpuMicros - before.cpuMicros };
}

/** One turn in each of some new sessions at once: the rate of each, the cost of a delivery, and the latencies. */
export async function measureTurn(hub, clientCount, text, { sessionCount = 1 } = {}) {
  const sessions = [];
  while (sessions.length < sessionCount) sessions.push(await openSession(hub, clientCount));
  // Real sessions do not write in step.
  const staggered = (session, index) => sleep(index).then(() => turn(session, text));
  const { result: times, cpuMicros } = await withCpu(hub, () => Promise.all(sessions.map(staggered)));
  const transcripts = sessions.flatMap(({ clients }) => clients.map(({ transcript }) => transcript));
  const { updates } = transcripts[0].expected;
  const latencies = transcripts.flatMap(({ latenciesMicros }) => latenciesMicros);
  for (const { sessionId, clients, close } of sessions) {
    if (hub.name === 'acphub') await clients[0].request('session/delete', { sessionId });
    close();
  }
  return {
    perSecond: (updates / Math.max(...times)) * 1000,
    cpuPerDelivery: cpuMicros / updates / transcripts.length,
    p99: percentile(latencies, 0.99) / 1000,
    p50: percentile(latencies, 0.5) / 1000,
  };
}

export const percentile = (values, fraction) => values.toSorted((a, b) => a - b)[Math.floor(values.length * fraction)];

export async function timed(work) {
  const startedAt = performance.now();
  await work();
  return { ms: performance.now() - startedAt };
}

/** Measures each subject in turn, round after round, after one round to warm up. Returns the median of each figure. */
export async function interleaved(subjects, rounds, measure, { warmUp = true } = {}) {
  const samples = subjects.map(() => []);
  for (let round = warmUp ? 0 : 1; round <= rounds; round++) {
    for (const [index, subject] of subjects.entries()) {
      const sample = await measure(subject);
      if (round > 0) samples[index].push(sample);
    }
  }
  return samples.map((taken) =>
    Object.fromEntries(
      Object.keys(taken[0]).map((name) => [
        name,
        percentile(
          taken.map((sample) => sample[name]),
          0.5,
        ),
      ]),
    ),
  );
}
