import { startResponsesStub, writeCodexHome } from '../../kit/stubs/responses-stub.mjs';
import { newPlace, startAcphub, withHubs } from '../hubs.mjs';
import { openSession, percentile, turn } from '../loads.mjs';

const LINE_BYTES = 80;

/** A real Codex command prints a line each millisecond, to an editor that can only replace a call's content. */
export async function command({ report, scale }) {
  const lines = scale(4000);
  const script = `let n = 0; const timer = setInterval(() => { console.log(('line ' + ++n).padEnd(${LINE_BYTES - 1}, '.')); if (n === ${lines}) clearInterval(timer); }, 1)`;
  const call = `text(await tools.exec_command(${JSON.stringify({ cmd: `node -e "${script}"`, yield_time_ms: 30_000 })}))`;
  const replies = [[{ custom: 'exec', input: call }]];
  const stub = await startResponsesStub(() => replies.shift() ?? [{ text: 'Done.' }]);
  const place = newPlace();
  place.env = { ...writeCodexHome(place.root, stub.url), ...place.env };

  await withHubs([() => startAcphub(place)], async ([hub]) => {
    const other = await openSession(hub, 1);
    await turn(other, 'mixed 400');
    const { sessionId, clients } = await openSession({ ...hub, meta: { acphub: { agent: 'codex' } } }, 1);
    const [editor] = clients;
    let shown = '';
    editor.transcript.add = ({ content }) => (shown = content?.[0]?.content?.text ?? shown);
    await Promise.all([
      editor.request('session/prompt', { sessionId, prompt: [{ type: 'text', text: 'Build it' }] }),
      turn(other, `paced ${scale(250)} 50`),
    ]);
    if (!shown.includes(`line ${lines}.`))
      throw new Error(`The editor does not show the last line: ${shown.slice(-200)}`);

    const work = `Codex prints ${lines} lines: MB sent to a plain editor, beside the output`;
    report.within(work, editor.bytes / 1e6, (lines * LINE_BYTES) / 1e6, 10);
    report.under('… peak memory of the hub and its keeper, MB', (await hub.usage()).peakRss / 1e6);
    report.under(
      "… another session's p99 latency, ms",
      percentile(other.clients[0].transcript.latenciesMicros, 0.99) / 1000,
    );
  });
  await stub.close();
}
