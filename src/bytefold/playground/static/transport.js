// Sends requests to the server. The static site has another file in this one's place.

export const whereTextGoes = "Your text goes no further than the machine that runs bytefold serve.";

/** Gives the answer, which has an `error` if the request was refused. */
export async function send(path, body) {
  try {
    return await (await fetch(`api/${path}`, { method: "POST", body })).json();
  } catch {
    throw new Error("the server does not answer. Is bytefold serve still running?");
  }
}
