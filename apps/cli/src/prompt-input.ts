import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { resolve } from 'node:path';
import type { Readable } from 'node:stream';
import { pathToFileURL } from 'node:url';
import { type acp, messageOf, textBlock } from '@acphub/client';
import mime from 'mime/lite';
import { CliError, ExitCode } from './exit-codes.ts';

/** In base64 this still fits the largest message that a hub takes. */
const MAX_PROMPT_BYTES = 20 * 1024 * 1024;

const mistake = (message: string) => new CliError(ExitCode.usage, message);
const tooLarge = () =>
  mistake('A prompt may be 20 MB at most, attachments included. Name large files in the prompt instead.');

async function readLimited(stream: Readable): Promise<Buffer> {
  const pieces: Buffer[] = [];
  let size = 0;
  for await (const piece of stream) {
    size += piece.length;
    if (size > MAX_PROMPT_BYTES) throw tooLarge();
    pieces.push(piece);
  }
  return Buffer.concat(pieces);
}

function textIn(bytes: Buffer, otherwise: string): string {
  if (bytes.includes(0) || !isUtf8(bytes)) throw mistake(otherwise);
  return new TextDecoder().decode(bytes);
}

async function attachment(file: string): Promise<acp.ContentBlock> {
  const bytes = await readLimited(createReadStream(file)).catch((error) => {
    throw error instanceof CliError
      ? error
      : mistake(`${file} cannot be attached (${messageOf(error)}). Check the path.`);
  });
  const [uri, mimeType] = [pathToFileURL(resolve(file)).href, mime.getType(file) ?? 'application/octet-stream'];
  if (/^image\/(png|jpeg|gif|webp)$/.test(mimeType)) return { type: 'image', mimeType, data: bytes.toString('base64') };
  if (mimeType === 'application/pdf')
    return { type: 'resource', resource: { uri, mimeType, blob: bytes.toString('base64') } };
  const text = textIn(
    bytes,
    `${file} is not UTF-8 text, an image or a PDF. Convert it, or name it in the prompt instead.`,
  );
  return { type: 'resource', resource: { uri, text } };
}

/** The prompt from the command line. Stdin stands in for a "-", or for the whole of it. */
export async function readPrompt(words: string[], files: string[] = []): Promise<acp.ContentBlock[]> {
  const fromStdin = words.includes('-') || (words.length === 0 && !process.stdin.isTTY);
  const piped = fromStdin
    ? textIn(
        await readLimited(process.stdin),
        'The input is not UTF-8 text. Convert it, or use --attach for an image or a PDF.',
      )
    : '';
  const text = (
    words.length > 0 ? words.map((word) => (word === '-' ? `\n${piped}\n` : word)).join(' ') : piped
  ).trim();
  const blocks = [...(text ? [textBlock(text)] : []), ...(await Promise.all(files.map(attachment)))];
  if (blocks.length === 0) throw mistake('The prompt is empty. Give it as an argument, or on stdin.');
  // Base64 adds a third.
  if (Buffer.byteLength(JSON.stringify(blocks)) > 1.4 * MAX_PROMPT_BYTES) throw tooLarge();
  return blocks;
}
