import { spawnMeasured } from './hubs.mjs';
import { connectStreams } from './load-client.mjs';

/** What an editor does from its start to a session. */
export async function startEditor(args, place) {
  const program = spawnMeasured(args, place);
  const died = (code) => Promise.reject(new Error(`${args[0]} exited with code ${code}`));
  program.child.on('exit', died);
  const client = connectStreams(program.child.stdout, program.child.stdin);
  await client.request('initialize', { protocolVersion: 1, clientCapabilities: {} });
  const { sessionId } = await client.request('session/new', { cwd: place.cwd, mcpServers: [] });
  const close = () => {
    program.child.off('exit', died);
    program.child.stdin.end();
    return program.stop();
  };
  return { program, sessionId, clients: [client], close };
}
