// A frame is two 32-bit big-endian lengths, then a JSON header of the first length and a body of the second.
import type { Readable, Writable } from 'node:stream';

const PREFIX = 8;

export type Send<Header> = (header: Header, body?: (string | Buffer)[], onWritten?: () => void) => void;

/** The frames that are sent before `defer` calls back go out in one write. */
export function frameWriter<Header>(
  stream: Writable,
  defer: (flush: () => void) => void = process.nextTick,
): Send<Header> {
  // A write fails only if the other end has died, which the reader of its frames reports.
  stream.on('error', () => {});
  let parts: Buffer[] = [];
  let waiting: (() => void)[] = [];
  function flush() {
    const [bytes, callbacks] = [Buffer.concat(parts), waiting];
    [parts, waiting] = [[], []];
    stream.write(bytes, () => {
      for (const callback of callbacks) callback();
    });
  }
  return (header, body = [], onWritten) => {
    const json = JSON.stringify(header);
    const head = Buffer.allocUnsafe(PREFIX + Buffer.byteLength(json));
    head.writeUInt32BE(head.write(json, PREFIX), 0);
    if (parts.length === 0) defer(flush);
    parts.push(head);
    let length = 0;
    for (const part of body) {
      const bytes = typeof part === 'string' ? Buffer.from(part) : part;
      length += bytes.length;
      parts.push(bytes);
    }
    head.writeUInt32BE(length, 4);
    if (onWritten) waiting.push(onWritten);
  };
}

/** Resolves when the stream has closed. A frame that its end cuts short is dropped. */
export function readFrames<Header>(stream: Readable, onFrame: (header: Header, body: Buffer) => void): Promise<void> {
  let chunks: Buffer[] = [];
  let length = 0;
  let needed = PREFIX;
  stream.on('data', (chunk: Buffer) => {
    chunks.push(chunk);
    length += chunk.length;
    if (length < needed) return;
    let bytes = chunks.length === 1 ? chunk : Buffer.concat(chunks);
    for (needed = PREFIX; bytes.length >= PREFIX; needed = PREFIX) {
      const bodyStart = PREFIX + bytes.readUInt32BE(0);
      needed = bodyStart + bytes.readUInt32BE(4);
      if (bytes.length < needed) break;
      onFrame(JSON.parse(bytes.toString('utf8', PREFIX, bodyStart)), bytes.subarray(bodyStart, needed));
      bytes = bytes.subarray(needed);
    }
    [chunks, length] = [bytes.length > 0 ? [bytes] : [], bytes.length];
  });
  return new Promise((resolve) => stream.on('error', () => {}).on('close', resolve));
}
