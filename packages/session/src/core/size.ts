/** The bytes of a value's JSON, which is how it is stored and sent. */
export const sizeOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value) ?? '');

/** JSON spends at most this many bytes on each character that `roughLength` counts. */
const MOST_BYTES_PER_CHARACTER = 8;

function roughLength(value: unknown): number {
  if (typeof value === 'string') return value.length + 1;
  if (typeof value !== 'object' || value === null) return 3;
  let length = 1;
  if (Array.isArray(value)) for (const item of value) length += roughLength(item);
  else for (const key in value) length += key.length + roughLength((value as Record<string, unknown>)[key]);
  return length;
}

/** Makes the JSON only of a value that is near the limit: an agent may resend megabytes with every update. */
export function isLargerThan(bytes: number, value: unknown): boolean {
  const length = roughLength(value);
  return length > bytes || (length * MOST_BYTES_PER_CHARACTER > bytes && sizeOf(value) > bytes);
}
