import { join } from 'node:path';
import { execa } from 'execa';

/** Makes a self-signed certificate for hub.example.com and 127.0.0.1, and returns the paths of it and its key. */
export async function certificateIn(folder) {
  const [cert, key] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];
  const names = ['-subj', '/CN=hub.example.com', '-addext', 'subjectAltName=DNS:hub.example.com,IP:127.0.0.1'];
  await execa('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', ...names, '-keyout', key, '-out', cert]);
  return { cert, key };
}
