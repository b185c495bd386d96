import { ErrorCode, type RpcId, rpcEnvelope } from '@acphub/protocol';
import type { Wire } from './driver.ts';

/** The requests that a driver has sent, each with a note of what it was for. */
export interface Requests<Note> {
  serial: number;
  sent: Record<string, Note>;
}

export const nextId = ({ setup, state }: Wire<{ serial: number }>): string => `${setup.launchId}-${++state.serial}`;

/** For records whose keys come from an agent, and so may be `__proto__`. */
export const emptyRecord = <Value>(): Record<string, Value> => Object.create(null);

export function take<Value>(record: Record<string, Value>, key: unknown): Value | undefined {
  const value = record[String(key)];
  delete record[String(key)];
  return value;
}

export function request<Note>(wire: Wire<Requests<Note>>, method: string, params: object, note?: NoInfer<Note>): void {
  const id = ++wire.state.serial;
  if (note) wire.state.sent[id] = note;
  wire.send(rpcEnvelope({ id, method, params }));
}

export const notify = (wire: Wire<unknown>, method: string, params?: object) =>
  wire.send(rpcEnvelope({ method, params }));

export const respond = (wire: Wire<unknown>, id: RpcId, result: object) => wire.send(rpcEnvelope({ id, result }));

export const refuse = (wire: Wire<unknown>, id: RpcId, message: string, code: number = ErrorCode.methodNotFound) =>
  wire.send(rpcEnvelope({ id, error: { code, message } }));

/** Who we say we are. Agents only show or log it. */
export const CLIENT_INFO = { name: 'acphub', version: '1' };
