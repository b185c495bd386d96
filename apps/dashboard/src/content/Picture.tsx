import { ImageOff } from 'lucide-react';
import { useState } from 'react';

export const imageUrl = ({ mimeType, data }: { mimeType: string; data: string }): string =>
  `data:${mimeType};base64,${data}`;

/** An image from an agent or a repository, whose bytes may not be what its type says. */
export function Picture({ src, alt }: { src: string; alt: string }) {
  const [failed, setFailed] = useState<string>();
  if (failed !== src) return <img className="picture" src={src} alt={alt} onError={() => setFailed(src)} />;
  return (
    <span className="tag" title={alt}>
      <ImageOff />
      Does not open as an image
    </span>
  );
}
