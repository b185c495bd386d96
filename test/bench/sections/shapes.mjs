import { statSync } from 'node:fs';
import { join } from 'node:path';
import { newPlace, SHAPES_AGENT, startAcphub, withHubs } from '../hubs.mjs';
import { openSession, timed, withCpu } from '../loads.mjs';

const SHAPES = [
  ['endless', 'One endless message', 20_000],
  ['unicode', 'Non-ASCII text', 20_000],
  ['calls', 'Small tool calls', 10_000],
  ['diffs', 'Diffs of 1.3 MB', 10],
  ['subagents', 'Subagents 20 deep', 2000],
  ['checklist', 'Changes of a 500-step checklist', 50],
];

const CAPABILITIES = [{}, { plan: {}, subagents: {} }, { session: { notices: {}, compaction: {} } }];

async function measure(shape, size) {
  const place = newPlace({ agents: { flood: SHAPES_AGENT } });
  const figures = await withHubs([() => startAcphub(place)], async ([hub]) => {
    const { sessionId, clients } = await openSession(hub, CAPABILITIES.length, (index) => CAPABILITIES[index]);
    // These loads are not the flood agent's records, so there is nothing to verify in their text.
    for (const client of clients) client.transcript.add = () => {};
    const prompt = [{ type: 'text', text: `${shape} ${size}` }];
    const live = await withCpu(hub, () => clients[0].request('session/prompt', { sessionId, prompt }));
    const loading = await timed(() => clients[0].request('session/load', { sessionId }));
    return { cpu: live.cpuMicros / 1000, load: loading.ms, memory: (await hub.usage()).peakRss / 1e6 };
  });
  return { ...figures, disk: statSync(join(place.home, 'acphub.db')).size / 1e6 };
}

/** Each shape to three clients of different capabilities, and again at ten times the size. Linear growth is 10×. */
export async function shapes({ report, scale }) {
  for (const [shape, title, size] of SHAPES) {
    const [small, large] = [await measure(shape, scale(size)), await measure(shape, 10 * scale(size))];
    report.within(`${title}, ${10 * scale(size)} beside ${scale(size)}: CPU, ms`, large.cpu, small.cpu, 11);
    for (const [name, unit] of [
      ['load', 'ms'],
      ['memory', 'MB'],
      ['disk', 'MB'],
    ])
      report.within(`… ${name}, ${unit}`, large[name], small[name], 11);
  }
}
