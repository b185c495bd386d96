// Drafts' images are in IndexedDB: two of them would fill localStorage, and leave no room for any text.
import type { acp } from '@acphub/client';

export type Image = acp.ImageContent & { type: 'image' };

/** The key of the draft that lists the image, and its id there. */
type Place = [draft: string, id: string];

const STORE = 'images';
/** The images that the browser would not store. They last as long as the page. */
const unstored = new Map<string, { place: Place; image: Image }>();
let database: Promise<IDBDatabase> | undefined;

const open = () =>
  new Promise<IDBDatabase>((resolve, reject) => {
    const request = indexedDB.open('acphub');
    request.onupgradeneeded = () => request.result.createObjectStore(STORE);
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/** Transactions run in the order of these calls. */
async function transact<Result>(mode: IDBTransactionMode, work: (store: IDBObjectStore) => IDBRequest<Result>) {
  database ??= open();
  const transaction = (await database).transaction(STORE, mode);
  const request = work(transaction.objectStore(STORE));
  return new Promise<Result>((resolve, reject) => {
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error);
  });
}

/** Resolves to whether the image will outlast a reload. */
export async function keepImage(place: Place, image: Image): Promise<boolean> {
  unstored.set(place.join(), { place, image });
  try {
    await transact('readwrite', (store) => store.put(image, place));
    unstored.delete(place.join());
    return true;
  } catch {
    return false;
  }
}

export const keptImage = async (place: Place): Promise<Image | undefined> =>
  unstored.get(place.join())?.image ?? transact('readonly', (store) => store.get(place)).catch(() => undefined);

export async function forgetImages(isChosen: (...place: Place) => boolean): Promise<void> {
  for (const [name, { place }] of unstored) if (isChosen(...place)) unstored.delete(name);
  await transact('readwrite', (store) => {
    const places = store.getAllKeys();
    places.onsuccess = () => {
      for (const place of places.result) if (isChosen(...(place as Place))) store.delete(place);
    };
    return places;
  }).catch(() => {});
}
