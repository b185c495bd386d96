import { expect, test } from 'vitest';
import { isPublicAddress, isPublicHttps, publicLookup } from './public-https.ts';

test('only a public HTTPS address is an endpoint, however another is spelled', () => {
  const refused = [
    'http://push.example.com',
    'https://localhost',
    'https://a.localhost.',
    'https://2130706433',
    'https://[::ffff:10.0.0.1]',
    'https://[::1]',
    'https://user@push.example.com',
    'https://intranet',
  ];
  expect([...refused, 'https://push.example.com/x'].filter(isPublicHttps)).toEqual(['https://push.example.com/x']);
  const addresses = [
    '10.1.2.3',
    '169.254.0.1',
    '100.64.0.1',
    '172.31.0.1',
    '192.168.1.1',
    'fd00::1',
    'fe80::1',
    '64:ff9b::a00:1',
    '2002:a00:1::',
  ];
  expect([...addresses, '1.2.3.4', '2a00::1'].filter(isPublicAddress)).toEqual(['1.2.3.4', '2a00::1']);
});

test('a name that resolves to this machine is refused', async () => {
  expect((await new Promise((resolve) => publicLookup('localhost', {}, resolve))).message).toContain('not public');
});
