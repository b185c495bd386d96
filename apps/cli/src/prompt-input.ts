import { isUtf8 } from 'node:buffer';
import { readFile, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { type acp, messageOf, textBlock } from '@acphub/client';
import mime from 'mime/lite';
import { CliError, ExitCode } from './exit-codes.ts';

/** In base64 this still fits the largest message that a hub takes. */
const MAX_PROMPT_BYTES = 20 * 1024 * 1024;

const mistake = (message: string) => new CliError(ExitCode.usage, message);
const tooLarge = () =>
  mistake('A prompt may be 20 MB at most, attachments included. Name large files in the prompt instead.');

async function attachment(file: string): Promise<acp.ContentBlock> {
  const unreadable = (error: unknown) =>
    Promise.reject(mistake(`${file} cannot be attached (${messageOf(error)}). Check the path.`));
  if ((await stat(file).catch(unreadable)).size > MAX_PROMPT_BYTES) throw tooLarge();
  const bytes = await readFile(file).catch(unreadable);
  const [uri, mimeType] = [pathToFileURL(resolve(file)).href, mime.getType(file) ?? 'application/octet-stream'];
  if (/^image\/(png|jpeg|gif|webp)$/.test(mimeType)) return { type: 'image', mimeType, data: bytes.toString('base64') };
  if (mimeType === 'application/pdf')
    return { type: 'resource', resource: { uri, mimeType, blob: bytes.toString('base64') } };
  if (bytes.includes(0) || !isUtf8(bytes))
    throw mistake(`${file} is not UTF-8 text, an image or a PDF. Convert it, or name it in the prompt instead.`);
  return { type: 'resource', resource: { uri, text: new TextDecoder().decode(bytes) } };
}

/** The prompt from the command line. Stdin stands in for a "-", or for the whole of it. */
export async function readPrompt(words: string[], files: string[] = []): Promise<acp.ContentBlock[]> {
  const fromStdin = words.includes('-') || (words.length === 0 && !process.stdin.isTTY);
  const piped = fromStdin ? await readText(process.stdin) : '';
  const text = (
    words.length > 0 ? words.map((word) => (word === '-' ? `\n${piped}\n` : word)).join(' ') : piped
  ).trim();
  const blocks = [...(text ? [textBlock(text)] : []), ...(await Promise.all(files.map(attachment)))];
  if (blocks.length === 0) throw mistake('The prompt is empty. Give it as an argument, or on stdin.');
  if (Buffer.byteLength(JSON.stringify(blocks)) > 1.4 * MAX_PROMPT_BYTES) throw tooLarge();
  return blocks;
}
