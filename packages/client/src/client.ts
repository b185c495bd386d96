import type { NewSession } from '@acphub/protocol';
import { type ExportFormat, exportSession } from './export.ts';
import { type ClientOptions, HubConnection } from './hub-connection.ts';
import { Overview } from './overview.ts';
import { Session } from './session.ts';

/** A connection to a hub, and the sessions and overview that it keeps up to date. */
export class HubClient extends HubConnection {
  #overview?: Overview;

  /** Opens a session at its tail. A client holds each session once: opening it again ends the earlier object. */
  async open(sessionId: string, { bytes }: { bytes?: number } = {}): Promise<Session> {
    for (const other of this.followers) if (other instanceof Session && other.id === sessionId) other.close();
    const session = new Session(this, sessionId, bytes);
    const { ended } = await session.view.until(({ loaded, ended }) => loaded || ended);
    if (ended) throw ended;
    return session;
  }

  async create({
    cwd,
    additionalDirectories,
    mcpServers,
    ...acphub
  }: Partial<NewSession> & { cwd: string }): Promise<Session> {
    const { sessionId } = await this.request('session/new', {
      cwd,
      additionalDirectories,
      mcpServers,
      _meta: { acphub },
    });
    return this.open(sessionId);
  }

  /** A session's whole history, with nothing shortened, as pieces of one document. */
  export(sessionId: string, format: ExportFormat): AsyncIterable<string> {
    return exportSession(this, sessionId, format);
  }

  /** Every session's summary, kept up to date. */
  overview(): Overview {
    this.#overview ??= new Overview(this);
    return this.#overview;
  }
}

/** A client that is connected. Unlike `new HubClient`, this fails if the first attempt does. */
export async function connect(options: ClientOptions): Promise<HubClient> {
  const client = new HubClient(options);
  const { error } = await client.status.until(({ state, error }) => state === 'open' || error);
  if (!error) return client;
  client.close();
  throw error;
}
