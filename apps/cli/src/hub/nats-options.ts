import { resolve } from 'node:path';
import type { NatsOptions } from '@acphub/cluster';
import { home } from '../home.ts';
import type { Config } from './config.ts';

export interface NatsFlags {
  nats?: string;
  natsCreds?: string;
  natsCa?: string;
  natsCert?: string;
  natsKey?: string;
  replicas?: number;
}

/** How to reach NATS: flags first, then the environment, then the configuration. Undefined for the embedded mode. */
export function natsOptionsOf(flags: NatsFlags, { nats }: Config): NatsOptions | undefined {
  const url = flags.nats ?? (process.env.ACPHUB_NATS_URL || nats?.url);
  if (!url) return undefined;
  const file = (flag?: string, configured?: string) =>
    flag ? resolve(flag) : configured && resolve(home.folder, configured);
  return {
    url,
    creds: file(flags.natsCreds, nats?.creds),
    ca: file(flags.natsCa, nats?.ca),
    cert: file(flags.natsCert, nats?.cert),
    key: file(flags.natsKey, nats?.key),
    replicas: flags.replicas ?? nats?.replicas,
  };
}
