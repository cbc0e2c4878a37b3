// Keeps the page for visits without a network. A new build takes over once all its tabs are closed.

importScripts("store.js");

addEventListener("install", (event) => {
  async function install() {
    const paths = [...SETTINGS.page, "settings.js"].map((path) => path.replace("index.html", "./"));
    await (await cache).addAll(paths.map((path) => new Request(path, { cache: "no-cache" })));
    if (!registration.active) return;
    // On a first visit the page fetches these. An update must leave it able to work offline.
    const wasKept = async (path) => caches.match(SITE + path);
    for (const path of Object.keys(SETTINGS.sizes)) if (await wasKept(path)) await obtain(path);
  }
  event.waitUntil(install());
});

addEventListener("activate", (event) => {
  async function removeEarlierBuilds() {
    for (const name of await caches.keys())
      if (name.startsWith(CACHE_PREFIX) && !name.endsWith(SETTINGS.build)) await caches.delete(name);
  }
  event.waitUntil(removeEarlierBuilds());
});

addEventListener("fetch", (event) => {
  const path = event.request.url.replace(/[?#].*/, "").replace(SITE, "");
  if (!["", "settings.js", ...SETTINGS.page].includes(path)) return;
  const kept = recall(path.replace("index.html", ""));
  event.respondWith(kept.then((response) => response ?? fetch(event.request)));
});
