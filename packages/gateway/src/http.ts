import type { IncomingMessage, RequestListener } from 'node:http';
import { getRequestListener, type HttpBindings } from '@hono/node-server';
import { Hono } from 'hono';

export interface HttpOptions {
  /** Says why a request is refused, if it is. */
  screen(request: IncomingMessage): string | undefined;
}

export function httpListener({ screen }: HttpOptions): RequestListener {
  const app = new Hono<{ Bindings: HttpBindings }>();
  app.use(async (context, next) => {
    const refusal = screen(context.env.incoming);
    return refusal ? context.text(refusal, 403) : next();
  });
  app.get('/healthz', (context) => context.text('ok\n'));
  app.all('/acp', (context) => context.text('Connect to /acp with a WebSocket.\n', 426));
  return getRequestListener(app.fetch, { overrideGlobalObjects: false });
}
