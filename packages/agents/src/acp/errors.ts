import { ErrorCode, isRecord, type RpcMessage } from '@acphub/protocol';
import { asText } from '../event-builders.ts';
import { agentFailure, type Cause, causeOfStatus } from '../failures.ts';
import type { AcpWire } from './wire.ts';

export type RpcError = NonNullable<RpcMessage['error']>;

const CAUSES = new Map<number, Cause>([
  [ErrorCode.authRequired, 'auth'],
  [ErrorCode.quotaExceeded, 'quota'],
  [ErrorCode.overloaded, 'overloaded'],
]);

export function detailOf({ message, data }: RpcError): string {
  const details = asText(isRecord(data) ? (data.details ?? data.message) : data);
  return details ? `${message}: ${details}` : String(message);
}

export const failureFrom = ({ setup }: AcpWire, error: RpcError) =>
  agentFailure(setup.profile, CAUSES.get(error.code) ?? causeOfStatus(error.code), detailOf(error));

/** ACP has a code for this, but most agents say it only in words. Any other error may pass, and the conversation is kept. */
export function saysConversationIsGone(error: RpcError): boolean {
  if (error.code === ErrorCode.notFound || error.code === ErrorCode.methodNotFound) return true;
  const thing = '(session|conversation|thread|rollout)s?';
  const gone = `\\b(no( such| previous)?|unknown|invalid) ${thing}\\b|${thing}( \\S+){0,3} ?(not ?found|does not exist)`;
  return new RegExp(gone, 'i').test(`${detailOf(error)} ${JSON.stringify(error.data)}`);
}
