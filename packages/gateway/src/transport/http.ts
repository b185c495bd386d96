import type { IncomingMessage, RequestListener } from 'node:http';
import { getRequestListener, type HttpBindings } from '@hono/node-server';
import { serveStatic } from '@hono/node-server/serve-static';
import { Hono } from 'hono';
import { secureHeaders } from 'hono/secure-headers';
import type { Registry } from 'prom-client';
import type { Identity } from '../access/identity.ts';

export interface HttpOptions {
  /** Says why a request is refused, if it is. */
  refusalOf(request: IncomingMessage): string | undefined;
  /** The folder with the dashboard's files. They hold no data, so they need no token. */
  dashboard?: string;
  healthy(): boolean;
  metrics: Registry;
  identify(request: IncomingMessage): Promise<Identity | undefined>;
}

const SELF = ["'self'"];
const NONE = ["'none'"];

const contentSecurityPolicy = {
  defaultSrc: NONE,
  scriptSrc: SELF,
  styleSrc: SELF,
  fontSrc: SELF,
  imgSrc: [...SELF, 'data:', 'blob:'],
  connectSrc: SELF,
  manifestSrc: SELF,
  workerSrc: SELF,
  baseUri: NONE,
  formAction: NONE,
  frameAncestors: NONE,
};

export function httpListener({ refusalOf, dashboard: root, healthy, metrics, identify }: HttpOptions): RequestListener {
  const app = new Hono<{ Bindings: HttpBindings }>();
  app.use(secureHeaders({ contentSecurityPolicy, xFrameOptions: 'DENY', strictTransportSecurity: false }));
  app.use(async (context, next) => {
    const refusal = refusalOf(context.env.incoming);
    if (refusal) return context.text(refusal, 403);
    await next();
    // The names of assets change with their contents.
    const permanent = context.res.ok && context.req.path.startsWith('/assets/');
    context.header('cache-control', permanent ? 'public, max-age=31536000, immutable' : 'no-cache');
  });
  app.get('/healthz', (context) => (healthy() ? context.text('ok\n') : context.text('NATS is away.\n', 503)));
  app.get('/metrics', async (context) => {
    const person = (await identify(context.env.incoming))?.person;
    if (!person || person.sessionId !== undefined)
      return context.text('Send a token for the whole hub, as a bearer token.\n', 401);
    return context.body(await metrics.metrics(), 200, { 'content-type': metrics.contentType });
  });
  app.all('/acp', (context) => context.text('Connect to /acp with a WebSocket.\n', 426));
  if (root) {
    app.get('*', serveStatic({ root, precompressed: true }));
    // The page routes by itself. A path with a dot in it is a file that is missing.
    app.get('/:page{[^.]+}', serveStatic({ root, path: 'index.html' }));
  }
  return getRequestListener(app.fetch, { overrideGlobalObjects: false });
}
