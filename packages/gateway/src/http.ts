import type { IncomingMessage, RequestListener } from 'node:http';
import { getRequestListener, type HttpBindings } from '@hono/node-server';
import { serveStatic } from '@hono/node-server/serve-static';
import { Hono } from 'hono';
import { secureHeaders } from 'hono/secure-headers';

export interface HttpOptions {
  /** Says why a request is refused, if it is. */
  screen(request: IncomingMessage): string | undefined;
  /** The folder with the dashboard's files. They hold no data, so they need no token. */
  dashboard?: string;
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

export function httpListener({ screen, dashboard: root }: HttpOptions): RequestListener {
  const app = new Hono<{ Bindings: HttpBindings }>();
  app.use(secureHeaders({ contentSecurityPolicy, xFrameOptions: 'DENY', strictTransportSecurity: false }));
  app.use(async (context, next) => {
    const refusal = screen(context.env.incoming);
    if (refusal) return context.text(refusal, 403);
    await next();
    // The names of assets change with their contents.
    const permanent = context.res.ok && context.req.path.startsWith('/assets/');
    context.header('cache-control', permanent ? 'public, max-age=31536000, immutable' : 'no-cache');
  });
  app.get('/healthz', (context) => context.text('ok\n'));
  app.all('/acp', (context) => context.text('Connect to /acp with a WebSocket.\n', 426));
  if (root) {
    app.get('*', serveStatic({ root, precompressed: true }));
    // The page routes by itself. A path with a dot in it is a file that is missing.
    app.get('/:page{[^.]+}', serveStatic({ root, path: 'index.html' }));
  }
  return getRequestListener(app.fetch, { overrideGlobalObjects: false });
}
