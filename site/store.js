// The site's files, from the browser's cache if it has them. Both workers load this script.

importScripts("settings.js");

const SITE = new URL(".", location.href).href;
const CACHE_PREFIX = `bytefold ${SITE} `;
const RUNTIME = Object.keys(SETTINGS.sizes).filter((path) => path.startsWith("runtime/"));

// There is none on plain HTTP or in some private windows. Each visit then downloads again.
const openCache = (name) => self.caches?.open(name).catch(() => null);
const cache = openCache(CACHE_PREFIX + SETTINGS.build);
// The Hub's files outlast a build.
const cacheFor = (path) => (path.startsWith(SETTINGS.hub) ? openCache(`Hub for ${SITE}`) : cache);

const recall = async (path) => (await cacheFor(path))?.match(new URL(path, SITE));
const forget = async (path) => (await cacheFor(path))?.delete(new URL(path, SITE));
const remember = async (path, body) =>
  (await cacheFor(path))?.put(new URL(path, SITE), new Response(body)).catch(() => {});

/** `onbytes` is told of each part as it comes. */
function counted(response, onbytes) {
  const transform = (part, stream) => [onbytes(part.length), stream.enqueue(part)];
  return response.body.pipeThrough(new TransformStream({ transform }));
}

/** One of the large files, as a Blob. */
async function obtain(path, onbytes = () => {}) {
  const kept = await recall(path);
  if (kept) return kept.blob();
  const response = await fetch(`${SITE}${path}.gzipped`, { cache: "no-cache" });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  const stream = counted(response, onbytes).pipeThrough(new DecompressionStream("gzip"));
  const content = await new Response(stream).blob();
  await remember(path, content);
  return content;
}
