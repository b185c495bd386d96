// What a hub runs here through ssh. It starts the worker, which outlives it, and joins the worker's link to its own stdio.
import { once } from 'node:events';
import { realpathSync, rmSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { RELAY_READY, type RelayRequest } from '@acphub/workers/relay';
import { spawnInBackground } from '../background.ts';
import { CliError, ExitCode } from '../exit-codes.ts';
import { script, stampOf } from '../installation.ts';
import { workerName } from '../keeper/files.ts';
import { replace, underLiveKeeper } from '../keeper/replace.ts';
import { joiningFiles, readJoining, writeJoining } from '../worker/joining.ts';

const WORKER_CHECK_MS = 1000;

/** The first line of stdin. The hub sends nothing after it until it has read `RELAY_READY`, so no other bytes are lost. */
async function readRequest(): Promise<RelayRequest> {
  let text = '';
  while (!text.endsWith('\n')) text += (await once(process.stdin.resume(), 'data'))[0].toString('latin1');
  process.stdin.pause();
  return JSON.parse(Buffer.from(text, 'latin1').toString());
}

function folderHere(folder: string): string {
  try {
    return realpathSync(resolve(homedir(), folder.replace(/^~(?=\/|$)/, '.')));
  } catch {
    throw new CliError(ExitCode.usage, `The folder ${folder} does not exist. Check --folder.`);
  }
}

async function startWorker(name: string): Promise<never> {
  throw new Error((await spawnInBackground(['worker', '--name', name])).message);
}

export async function relay() {
  const { name, hub, adding, labels, folders, capacity } = await readRequest();
  const keeper = workerName(name);
  const [running, joined] = [underLiveKeeper(keeper), readJoining(name)];
  if (joined?.sshFrom !== hub && (running || (joined && !adding)))
    throw new CliError(
      ExitCode.conflict,
      `A worker named ${name} belongs to another hub here. Choose another --name${running ? `, or stop it with \`kill ${running.keeperPid}\`` : ''}.`,
    );
  if (adding || !joined)
    writeJoining(name, { sshFrom: hub, labels, capacity, folders: (folders ?? ['~']).map(folderHere) });

  const { socket: path } = joiningFiles(name);
  if (Buffer.byteLength(path) > 100)
    throw new Error(`The path ${path} is too long for a socket. Choose a shorter --name.`);
  process.stdin.on('end', () => process.exit()).resume();
  // A worker that is upgraded, or has new settings, is replaced under its keeper, and its turns go on.
  rmSync(path, { force: true });
  if (running && (adding || running.stamp !== stampOf(script))) await replace(keeper).catch(() => {});
  const connected = once(createServer().listen(path), 'connection');
  // If the worker stops, so does this relay. The hub then runs another, which starts the worker again.
  if (running) setInterval(() => underLiveKeeper(keeper) || process.exit(), WORKER_CHECK_MS).unref();
  const [socket] = (await Promise.race([connected, ...(running ? [] : [startWorker(name)])])) as [Socket];
  process.stdout.write(RELAY_READY);
  socket.on('error', () => {}).on('close', () => process.stdout.write('', () => process.exit()));
  process.stdin.pipe(socket).pipe(process.stdout, { end: false });
}
