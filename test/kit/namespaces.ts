// Two machines, each a network namespace of the test's own, with one cable between them.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { execa, execaSync } from 'execa';
import { onTestFinished } from 'vitest';
import { findProgram } from './programs.mjs';
import { assignments, writeSsh } from './ssh.ts';

const isRoot = process.platform === 'linux' && process.getuid() === 0;
const ipProgram = isRoot && findProgram('ip', 'apt-get install iproute2');
const sshd = isRoot && findProgram('sshd', 'apt-get install openssh-server');
export const canMakeMachines = Boolean(ipProgram && sshd);

const ip = (...args) => execaSync(ipProgram, args);
const BOX_ADDRESS = '192.0.2.2';

/** From now on, each machine's commands run in its namespace. */
export function cableUp(...machines) {
  const names = machines.map(() => `acphub-${randomBytes(4).toString('hex')}`);
  for (const [index, name] of names.entries()) {
    ip('netns', 'add', name);
    onTestFinished(() => void ip('netns', 'delete', name));
    ip('-n', name, 'link', 'set', 'lo', 'up');
    machines[index].launcher = [ipProgram, 'netns', 'exec', name];
  }
  ip('-n', names[0], 'link', 'add', 'cable', 'type', 'veth', 'peer', 'name', 'cable', 'netns', names[1]);
  for (const [index, name] of names.entries())
    ip('-n', name, 'address', 'add', `192.0.2.${index + 1}/24`, 'dev', 'cable');
  const set = (state, name = names[1]) => ip('-n', name, 'link', 'set', 'cable', state);
  for (const name of names) set('up', name);
  return { unplug: () => set('down'), plugIn: () => set('up') };
}

async function runOn({ launcher: [program, ...args] }, command, isReady) {
  const child = execa(program, [...args, ...command], { env: {}, extendEnv: false, reject: false, all: true });
  onTestFinished(() => child.kill() && child.then(() => {}));
  for await (const line of createInterface({ input: child.all })) if (isReady(line)) return void child.all.resume();
  throw new Error(`${command[0]} did not start: ${(await child).all}`);
}

/** Makes a port of the test's own loopback one of the machine's too, through a Unix socket. */
export async function lendPort(machine, port) {
  const path = join(machine.root, `${port}.sock`);
  const server = createServer((near) =>
    near
      .on('error', () => {})
      .pipe(connect(port, '127.0.0.1').on('error', () => near.destroy()))
      .pipe(near),
  );
  await once(server.listen(path), 'listening');
  onTestFinished(() => void server.close());
  const script = `const net = require('net');
    net.createServer((near) => near.on('error', () => {}).pipe(net.connect(process.argv[1]).on('error', () => near.destroy())).pipe(near))
      .listen(${port}, '127.0.0.1', () => console.log('listening'));`;
  await runOn(machine, [process.execPath, '-e', script, path], (line) => line === 'listening');
}

/** The real sshd on `box`, with keys of the test's own. A login gets the box's scratch home, and nothing of root's. */
export async function startSshd(hub, box) {
  const [hostKey, userKey, config] = [
    join(box.root, 'host-key'),
    join(hub.root, 'user-key'),
    join(box.root, 'sshd_config'),
  ];
  for (const key of [hostKey, userKey]) await execa('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
  const login = join(box.root, 'login');
  writeFileSync(login, `#!/bin/sh\nexec /usr/bin/env -i ${assignments(box.env)} /bin/sh -c "$SSH_ORIGINAL_COMMAND"\n`, {
    mode: 0o755,
  });
  const settings = [
    ...[`ListenAddress ${BOX_ADDRESS}`, `HostKey ${hostKey}`, `AuthorizedKeysFile ${userKey}.pub`, 'PidFile none'],
    ...['StrictModes no', 'UsePAM no', 'PasswordAuthentication no', 'PermitUserRC no', 'DisableForwarding yes'],
    ...[`SetEnv HOME=${box.userHome}`, `ForceCommand ${login}`],
  ];
  writeFileSync(config, settings.join('\n'));
  mkdirSync('/run/sshd', { recursive: true });
  await runOn(box, [sshd, '-D', '-e', '-f', config], (line) => line.includes('Server listening'));

  const own = join(hub.userHome, 'ssh_config');
  const known = `UserKnownHostsFile ${join(hub.root, 'known_hosts')}\nStrictHostKeyChecking accept-new`;
  writeFileSync(own, `Host box\nHostName ${BOX_ADDRESS}\nIdentityFile ${userKey}\nIdentitiesOnly yes\n${known}\n`);
  // ssh looks for its config in the account's home, whatever HOME says.
  writeSsh(hub, `exec /usr/bin/ssh -F ${own} "$@"`);
}
