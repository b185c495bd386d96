import type { Image } from '../drafts/image-store.ts';

/** What the agents' models take, and how each kind of file begins. A model refuses an image of a wrongly stated type. */
const SIGNATURES = {
  'image/png': /^.PNG/s,
  'image/jpeg': /^\xff\xd8\xff/,
  'image/gif': /^GIF8/,
  'image/webp': /^RIFF.{4}WEBP/s,
};
export const IMAGE_TYPES = Object.keys(SIGNATURES);
const MAX_BYTES = 3.5 * 1024 * 1024;
const SHRUNK_EDGE = 2000;

/** By its bytes: a file's own type comes from its name. */
async function typeOf(file: File): Promise<string> {
  const head = await file
    .slice(0, 12)
    .arrayBuffer()
    .catch(() => undefined);
  if (!head) throw new Error(`${file.name} cannot be read as a file.`);
  if (file.size === 0) throw new Error(`${file.name} is empty.`);
  const start = String.fromCharCode(...new Uint8Array(head));
  const [type] = Object.entries(SIGNATURES).find(([, signature]) => signature.test(start)) ?? [];
  if (!type) throw new Error(`${file.name} is not a PNG, JPEG, GIF or WebP image.`);
  return type;
}

function shrunk(bitmap: ImageBitmap, name: string): Promise<Blob> {
  const scale = Math.min(1, SHRUNK_EDGE / Math.max(bitmap.width, bitmap.height));
  const canvas = new OffscreenCanvas(Math.ceil(bitmap.width * scale), Math.ceil(bitmap.height * scale));
  const context = canvas.getContext('2d');
  if (!context) throw new Error(`${name} is too large, and this browser cannot scale it down.`);
  // JPEG has no transparency, and would put dark lines on black.
  context.fillStyle = 'white';
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type: 'image/jpeg', quality: 0.85 });
}

/** A file as a prompt's image. A photo that is too large for a model is scaled down. */
export async function readImage(file: File): Promise<Image> {
  const type = await typeOf(file);
  const bitmap = await createImageBitmap(file).catch(() => undefined);
  if (!bitmap) throw new Error(`${file.name} is damaged, and does not open as an image.`);
  const blob = file.size > MAX_BYTES ? await shrunk(bitmap, file.name) : new Blob([file], { type });
  bitmap.close();
  const url = await new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
  return { type: 'image', mimeType: blob.type, data: url.slice(url.indexOf(',') + 1) };
}
