import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { acphub } from '../../kit/binaries.mjs';
import { startEditor } from '../editor.mjs';
import { startAcphub, withHubs } from '../hubs.mjs';
import { interleaved, openSession, timed, turn } from '../loads.mjs';

const run = promisify(execFile);

const COMMANDS = [
  ['status'],
  ['plan'],
  ['wait'],
  ['set'],
  ['cancel'],
  ['rename', 'named-ID'],
  ['send', 'flood 1'],
  ['share', '--name', 'wall'],
  ['log'],
  ['export'],
];

const METHODS = {
  '_acphub/ping': {},
  '_acphub/agents': {},
  '_acphub/sessions': {},
  '_acphub/state': {},
  '_acphub/page': { through: 10 },
  '_acphub/search': { query: 'answer' },
  '_acphub/invitations/list': {},
  'session/resume': {},
  'session/cancel': {},
  'session/set_title': (sessionId) => ({ title: sessionId }),
  'session/prompt': { prompt: [{ type: 'text', text: 'flood 1' }] },
};

/** Commands and methods on a long session beside a short one, and the stdio bridge beside a WebSocket. */
export const interfaces = ({ report, rounds, scale }) =>
  withHubs([startAcphub], async ([hub]) => {
    const text = `mixed ${scale(100_000)}`;
    const sessions = [await openSession(hub, 1), await openSession(hub, 1)];
    await turn(sessions[0], text);
    await turn(sessions[1], 'mixed 20');

    for (const [name, ...args] of COMMANDS) {
      const command = ({ sessionId }) =>
        timed(() =>
          run(process.execPath, [acphub, name, sessionId, ...args.map((arg) => arg.replace('ID', sessionId))], {
            ...hub.place,
            maxBuffer: 2 ** 28,
          }),
        );
      const [long, short] = await interleaved(sessions, rounds, command);
      report.within(`\`acphub ${name}\`, ms, on \`${text}\` beside \`mixed 20\``, long.ms, short.ms);
    }
    for (const [method, params] of Object.entries(METHODS)) {
      const paramsOf = (sessionId) => ({ sessionId, ...(typeof params === 'function' ? params(sessionId) : params) });
      const call = ({ sessionId, clients }) => timed(() => clients[0].request(method, paramsOf(sessionId)));
      const [long, short] = await interleaved(sessions, 4 * rounds, call);
      report.within(`\`${method}\`, ms, likewise`, long.ms, short.ms);
    }

    const burst = `mixed ${scale(20_000)}`;
    const editor = await startEditor([acphub, 'acp'], hub.place);
    const [bridged, direct] = await interleaved([editor, sessions[1]], rounds, async (session) => ({
      ms: await turn(session, burst),
    }));
    report.within(`\`${burst}\` through \`acphub acp\`, ms, beside a WebSocket`, bridged.ms, direct.ms);
    await editor.close();
  });
