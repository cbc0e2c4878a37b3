// Runs bytefold's own Python on Pyodide. `playground/in_browser.py` is the other half.
//
// Python cannot wait for a download. So it names what it lacks, and is asked again with that.

importScripts("store.js");

const START = `
import sys
from importlib.util import module_from_spec, spec_from_file_location

sys.path.append("/packages.zip")
for name in ("bytefold._core", "regex._regex"):  # They cannot be imported from an archive.
    spec = spec_from_file_location(name, f"/{name.partition('.')[2]}.so")
    sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])

from bytefold.playground.in_browser import Playground

Playground
`;
const bytesOf = async (content) => new Uint8Array(await content.arrayBuffer());

/** Shows a bar while `work` runs. That is given a function to report bytes to. */
async function withProgress(what, total, work) {
  let done = 0;
  try {
    return await work((bytes) => postMessage({ loading: { what, done: (done += bytes), total } }));
  } finally {
    postMessage({ loading: null });
  }
}

async function start() {
  const total = RUNTIME.reduce((sum, path) => sum + SETTINGS.sizes[path], 0);
  const contents = await withProgress("Python", total, (onbytes) =>
    Promise.all(RUNTIME.map((path) => obtain(path, onbytes))),
  );
  const files = Object.fromEntries(RUNTIME.map((path, at) => [path.split("/")[1], contents[at]]));
  const address = (name, type = "") => URL.createObjectURL(new Blob([files[name]], { type }));
  importScripts(...["pyodide.asm.js", "pyodide.js"].map((name) => address(name, "text/javascript")));
  // Pyodide has an option for the place of each of its files but this one.
  const { fetch } = self;
  self.fetch = (url, ...more) =>
    fetch(`${url}`.endsWith(".wasm") ? address("pyodide.asm.wasm", "application/wasm") : url, ...more);
  const pyodide = await loadPyodide({
    indexURL: `${SITE}runtime/`,
    stdLibURL: address("python_stdlib.zip"),
    lockFileURL: address("pyodide-lock.json"),
    packageBaseUrl: SITE,
  });
  self.fetch = fetch;
  for (const name of ["packages.zip", "_core.so", "_regex.so"])
    pyodide.FS.writeFile(`/${name}`, await bytesOf(files[name]), { canOwn: true });
  const keep = (path, content) => void (content ? remember(path, content.toJs()) : forget(path));
  return pyodide.runPython(START)(JSON.stringify(SETTINGS), keep);
}

/** The HTTP status, or 0 if there is no network, and the content. */
async function download(path, what) {
  const kept = await recall(path);
  try {
    if (path.startsWith("compiled/")) return kept ? [200, await bytesOf(kept)] : [404];
    if (path in SETTINGS.sizes) {
      const content = withProgress(what, SETTINGS.sizes[path], (onbytes) => obtain(path, onbytes));
      return [200, await bytesOf(await content)];
    }
    const response = await fetch(path, { credentials: "omit", referrerPolicy: "no-referrer" });
    if (!response.ok) return [response.status];
    const content = await withProgress(what, 0, (onbytes) =>
      new Response(counted(response, onbytes)).blob(),
    );
    await remember(path, content);
    return [200, await bytesOf(content)];
  } catch {
    return kept ? [200, await bytesOf(kept)] : [0];
  }
}

const started = start();

async function answer(id, path, body) {
  const playground = await started;
  const content = typeof body === "string" ? body : await bytesOf(body);
  for (;;) {
    postMessage({ busy: id });
    const reply = playground.call(path, content);
    postMessage({ busy: null });
    if (!reply.startsWith('{"lacks"')) return reply;
    const { lacks, what } = JSON.parse(reply);
    playground.deliver(lacks, ...(await download(lacks, what)));
  }
}

onmessage = async ({ data: { id, path, body } }) => {
  try {
    postMessage({ id, reply: await answer(id, path, body) });
  } catch (error) {
    console.error(error);
    postMessage({ broken: `${error.message}`.trim().split("\n").at(-1) });
  }
};
