import { type HubClient, progressText } from '@acphub/client';
import { oneLine, warn } from './output.ts';

/** Shows how far `work` has come: in one line on a terminal, and otherwise in a line for each stage. */
export async function withProgress<Result>(
  client: HubClient,
  { json }: { json?: boolean },
  work: Promise<Result>,
): Promise<Result> {
  const { stderr } = process;
  let stage: string | undefined;
  const stop = client.progress.subscribe(() => {
    const progress = client.progress.get();
    if (!progress || json) return;
    const line = oneLine(progressText(progress));
    if (stderr.isTTY) stderr.write(`\r\u001b[2K${line.slice(0, stderr.columns - 1)}`);
    else if (progress.text !== stage || progress.bytes?.sent === progress.bytes?.total) warn(line);
    stage = progress.text;
  });
  return work.finally(() => {
    stop();
    if (stage && stderr.isTTY) stderr.write('\r\u001b[2K');
  });
}
