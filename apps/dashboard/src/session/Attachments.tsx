import { messageOf, randomId } from '@acphub/client';
import { X } from 'lucide-react';
import { useEffect, useState } from 'react';
import { imageUrl } from '../content/Picture.tsx';
import { useDraft } from '../drafts/drafts.ts';
import { forgetImages, type Image, keepImage, keptImage } from '../drafts/image-store.ts';
import { IconButton } from '../ui/IconButton.tsx';
import { toast } from '../ui/Toasts.tsx';
import { readImage } from './images.ts';

interface Attachment {
  id: string;
  name: string;
}

function Thumbnail({ draft, id, name, number }: Attachment & { draft: string; number: number }) {
  const [loaded, setLoaded] = useState<{ image?: Image }>();
  useEffect(() => void keptImage([draft, id]).then((image) => setLoaded({ image })), [draft, id]);
  if (!loaded?.image) return <small className="absent">{loaded && `${name} was not kept`}</small>;
  return <img src={imageUrl(loaded.image)} alt={`Attachment ${number}`} title={name} />;
}

/** The images of a session's draft. */
export function useAttachments(sessionId: string) {
  const [attachments, setAttachments, { key, isMine }] = useDraft<Attachment[]>('attachments', sessionId, []);
  const [reading, setReading] = useState(0);

  async function add(attachment: Attachment, image: Image) {
    if (!isMine()) return;
    const lasts = await keepImage([key, attachment.id], image);
    setAttachments((now) => [...now.filter(({ id }) => id !== attachment.id), attachment]);
    if (!lasts) toast('warning', `This browser would not store ${attachment.name}. Send it before you reload.`);
  }

  // The first release kept the images themselves in localStorage.
  const [earlier, setEarlier] = useDraft<Image[]>('images', sessionId, []);
  useEffect(() => {
    if (earlier.length === 0) return;
    for (const [index, image] of earlier.entries()) void add({ id: String(index), name: 'An image' }, image);
    setEarlier([]);
  });

  /** Attaches each file that it can, and names the others. Resolves to how many it took. */
  async function attach(files: File[]) {
    const refusals: string[] = [];
    setReading((count) => count + 1);
    for (const file of files) {
      try {
        await add({ id: randomId(), name: file.name }, await readImage(file));
      } catch (error) {
        refusals.push(messageOf(error));
      }
    }
    setReading((count) => count - 1);
    if (refusals.length > 0) toast('error', `Not attached: ${refusals.join(' ')}`);
    return files.length - refusals.length;
  }

  function remove(ids: string[]) {
    if (ids.length === 0) return;
    setAttachments((now) => now.filter(({ id }) => !ids.includes(id)));
    void forgetImages((draft, id) => draft === key && ids.includes(id));
  }

  async function load({ id, name }: Attachment) {
    const image = await keptImage([key, id]);
    if (!image) throw new Error(`This browser has not kept ${name}. Remove it from the prompt, and attach it again.`);
    return image;
  }

  const list = attachments.length > 0 && (
    <ul className="thumbnails">
      {attachments.map((attachment, index) => (
        <li key={attachment.id}>
          <Thumbnail draft={key} number={index + 1} {...attachment} />
          <IconButton icon={X} label={`Remove attachment ${index + 1}`} onClick={() => remove([attachment.id])} />
        </li>
      ))}
    </ul>
  );
  return {
    ids: attachments.map(({ id }) => id),
    busy: reading > 0,
    images: () => Promise.all(attachments.map(load)),
    list,
    attach,
    remove,
  };
}
