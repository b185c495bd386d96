import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { createSecureContext } from 'node:tls';
import { isLoopback, messageOf } from '@acphub/protocol';
import { CliError, ExitCode } from '../exit-codes.ts';
import { home } from '../home.ts';
import type { Config } from './config.ts';

export const DEFAULT_PORT = 7420;

export interface ExposureFlags {
  host?: string;
  port?: number;
  publicUrl?: string;
  tlsCert?: string;
  tlsKey?: string;
  behindProxy?: boolean;
}

const mistake = (message: string) => new CliError(ExitCode.usage, message);

function readTls({ tlsCert, tlsKey }: ExposureFlags, { tls }: Config) {
  const certFile = tlsCert ?? (tls && resolve(home.folder, tls.cert));
  const keyFile = tlsKey ?? (tls && resolve(home.folder, tls.key));
  if (!certFile && !keyFile) return undefined;
  if (!certFile || !keyFile) throw mistake('TLS needs both --tls-cert and --tls-key.');
  try {
    const pair = { cert: readFileSync(certFile, 'utf8'), key: readFileSync(keyFile, 'utf8') };
    createSecureContext(pair);
    return pair;
  } catch (error) {
    throw mistake(`The TLS certificate cannot be used (${messageOf(error)}). Give a PEM certificate and its own key.`);
  }
}

/** Where and how the hub listens: flags first, then the configuration. */
export function exposureOf(flags: ExposureFlags, config: Config) {
  const {
    host = config.host,
    port = config.port,
    publicUrl = config.publicUrl,
    behindProxy = config.behindProxy,
  } = flags;
  const tls = readTls(flags, config);
  if (!isLoopback(host) && !tls && !behindProxy) {
    throw mistake(
      `On ${host}, tokens would cross the network unencrypted. Give --tls-cert and --tls-key, or --behind-proxy if a proxy provides TLS.`,
    );
  }
  if (publicUrl !== undefined && !(/^https?:\/\/[^/?#@]+\/?$/.test(publicUrl) && URL.canParse(publicUrl))) {
    throw mistake('The public URL must be a scheme and a host with no path, such as https://hub.example.com.');
  }
  return {
    listen: { host, port: port ?? DEFAULT_PORT, tls },
    publicUrl: publicUrl && new URL(publicUrl).origin,
    portChosen: port !== undefined,
  };
}
