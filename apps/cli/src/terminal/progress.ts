import { type HubClient, progressText } from '@acphub/client';
import { oneLine, warn } from './output.ts';

/** Shows how far `work` has come: in one line on a terminal, and otherwise in a line for each stage. */
export async function withProgress<Result>(
  client: HubClient,
  { json }: { json?: boolean },
  work: Promise<Result>,
): Promise<Result> {
  const { stderr } = process;
  const stages = new Set<string>();
  const stop = client.progress.subscribe(() => {
    const progress = client.progress.get();
    if (!progress || json) return;
    const line = oneLine(progressText(progress));
    if (stderr.isTTY) stderr.write(`\r\u001b[2K${line.slice(0, stderr.columns - 1)}`);
    else if (!stages.has(progress.text) && progress.bytes?.sent === progress.bytes?.total) warn(line);
    if (stderr.isTTY || progress.bytes?.sent === progress.bytes?.total) stages.add(progress.text);
  });
  return work.finally(() => {
    stop();
    if (stages.size > 0 && stderr.isTTY) stderr.write('\r\u001b[2K');
  });
}
