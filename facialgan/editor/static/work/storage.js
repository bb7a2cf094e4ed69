// Keeping work in the browser. Each tab has a record of its own, and holds a lock on it for as long as it is open.

const STORES = ["histories", "pictures"]; // by a record's id, and by that and the picture's key
const RELOAD_MS = 1000; // for which a reloaded tab waits for its former self to let go

const result = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = request.oncomplete = () => resolve(request.result);
    request.onerror = request.onabort = () => reject(request.error);
  });

const picturesOf = (id) => IDBKeyRange.bound([id], [id, []]);

/** Resolves to whether it got the lock. */
function hold(id, options = { ifAvailable: true }) {
  return new Promise((resolve) => {
    const keep = (lock) => {
      resolve(Boolean(lock));
      return lock && new Promise(() => {});
    };
    navigator.locks.request(id, options, keep).catch(() => resolve(false));
  });
}

let database;
let id;

function stores(mode) {
  const transaction = database.transaction(STORES, mode);
  return [transaction, ...STORES.map((name) => transaction.objectStore(name))];
}

/** This tab's own record, or else the latest that no tab has open. Failing that, one to copy. */
async function claim(records) {
  const own = records.find((record) => record.id === sessionStorage.getItem("work"));
  for (const record of own ? [own] : records) {
    if (await hold(record.id, own && { signal: AbortSignal.timeout(RELOAD_MS) })) return [record.id, record];
  }
  const fresh = crypto.randomUUID();
  await hold(fresh);
  return [fresh, own ?? records[0]];
}

/** The `history` and the `pictures` to go on with, if there are any. */
export async function load() {
  const opening = indexedDB.open("facialgan-editor");
  opening.onupgradeneeded = () => STORES.forEach((name) => opening.result.createObjectStore(name));
  database = await result(opening);
  const records = await result(stores("readonly")[1].getAll());
  let record;
  [id, record] = await claim(records.toSorted((a, b) => b.saved - a.saved));
  sessionStorage.setItem("work", id);
  return record && { ...record, pictures: await result(stores("readonly")[2].getAll(picturesOf(record.id))) };
}

/** All or nothing. `pictures` is a map by key: new ones are added, and those that it lacks are deleted. */
export async function save({ past, present, future }, pictures) {
  const [transaction, histories, files] = stores("readwrite");
  histories.put({ id, saved: Date.now(), history: { past, present, future } }, id);
  const keys = (await result(files.getAllKeys(picturesOf(id)))).map(([, key]) => key);
  for (const key of keys) if (!pictures.has(key)) files.delete([id, key]);
  for (const [key, picture] of pictures) if (!keys.includes(key)) files.put(picture, [id, key]);
  await result(transaction);
}

/** Delete the records of closed tabs. */
export async function forgetClosed() {
  const open = (await navigator.locks.query()).held.map((lock) => lock.name);
  const [transaction, histories, files] = stores("readwrite");
  for (const closed of (await result(histories.getAllKeys())).filter((key) => !open.includes(key))) {
    histories.delete(closed);
    files.delete(picturesOf(closed));
  }
  await result(transaction);
}
