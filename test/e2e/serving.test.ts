import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { get } from 'node:https';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { certificateIn } from '../kit/certificate.ts';
import { TestHub } from '../kit/hub.ts';

test('`run --agent demo` starts the hub, prints a reply, and advances its checklist on stderr', async () => {
  const hub = new TestHub();
  const { stdout, stderr, exitCode } = await hub.cli(['run', '--agent', 'demo', 'hello']);
  expect(exitCode).toBe(0);
  expect(stdout).toMatch(/demo agent.*# Greet a missing name.*not allowed to run/s);
  expect(stderr).toMatch(/0\/4 \[>\] Find.*Scout the code › 2\/2.*3\/4 \[x\] Greet.*Rejected: npm test/s);
  expect(await hub.json(['stop'])).toEqual({ stopped: true });
  expect(await hub.json(['stop'])).toEqual({ stopped: false });
});

test('plain `acphub` opens the dashboard signed in, without the token on a command line', async () => {
  const hub = new TestHub();
  const [browser, opened] = [join(hub.root, 'browser'), join(hub.root, 'opened')];
  await execa('mkfifo', [opened]);
  writeFileSync(browser, `#!/bin/sh\necho "$@" > ${opened}\n`, { mode: 0o755 });
  const { stdout } = await hub.cli([], { env: { BROWSER: browser } });
  const { stdout: argument } = await execa('cat', [opened]);
  const [, url, token] = /^(http:\/\/127.0.0.1:\d+)\/#token=(.+)$/.exec(stdout);
  const page = readFileSync(argument, 'utf8');
  const code = /#code=([\w-]+)/.exec(page)[1];
  const statuses = [];
  for (const shown of [token, token, code, code])
    statuses.push((await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${shown}` } })).status);
  expect(statuses).toEqual([200, 200, 200, 401]);
  expect(argument + page).not.toContain(token);
});

test.each([
  ['the default one', 'firefox', {}],
  ['named by BROWSER', 'chromium', { BROWSER: 'chromium-browser' }],
])('a snap browser that is %s gets the sign-in page in its own folder', async (_, snap, env) => {
  const hub = new TestHub();
  const [folder, opened] = [join(hub.userHome, 'snap', snap, 'common'), join(hub.root, 'opened')];
  mkdirSync(folder, { recursive: true });
  await execa('mkfifo', [opened]);
  const install = (name, script) =>
    writeFileSync(join(hub.root, 'bin', name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  install('xdg-mime', 'echo firefox_firefox.desktop');
  install(env.BROWSER ?? 'xdg-open', `echo "$@" > ${opened}`);
  await hub.cli(['open'], { env });
  const { stdout: file } = await execa('cat', [opened]);
  expect([dirname(file), statSync(file).mode & 0o777]).toEqual([folder, 0o600]);
  const [, url, code] = /url=(.*)\/#code=([\w-]+)/.exec(readFileSync(file, 'utf8'));
  expect((await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${code}` } })).status).toBe(200);
});

test('pages come with a strict policy, and nothing outside the dashboard is served', async () => {
  const { url } = await new TestHub().start();
  const { headers, status } = await fetch(`${url}/sessions/any`);
  expect([status, headers.get('x-frame-options')]).toEqual([200, 'DENY']);
  expect(headers.get('content-security-policy')).toMatch(
    /default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
  );
  for (const path of ['/assets/missing.js', '/..%2facphub.cjs', '/%2e%2e/acphub.cjs'])
    expect((await fetch(url + path)).status).toBe(404);
});

test('beyond loopback the hub needs TLS, or to be told that a proxy provides it', async () => {
  const { stderr, exitCode } = await new TestHub().cli(['serve', '--host', '0.0.0.0']);
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining('--behind-proxy')]);
});

test('with a certificate and a public URL it serves TLS, links use that URL, and commands here still work', async () => {
  const hub = new TestHub();
  const { cert, key } = await certificateIn(hub.root);
  await hub.start(['--port', '0', '--tls-cert', cert, '--tls-key', key, '--public-url', 'https://hub.example.com']);
  const request = { headers: { host: 'hub.example.com' }, ca: readFileSync(cert) };
  const response = await new Promise((resolve, reject) =>
    get(`${hub.url}/healthz`, request, resolve).on('error', reject),
  );
  expect(response.resume().statusCode).toBe(200);
  const list = (env) => hub.cli(['ls', '--json', '--url', hub.url], { env: { ACPHUB_TOKEN: hub.token, ...env } });
  expect((await list({ NODE_EXTRA_CA_CERTS: cert })).stdout).toBe('[]');
  expect((await list()).stderr).toContain('self-signed certificate');
  expect((await hub.json(['share', '--hub', '--name', 'wall'])).url).toMatch(/^https:\/\/hub\.example\.com\/#token=/);
});
