// The server holds all the work. This keeps a copy of what it last said, and sends it changes.

const POLL = 120; // milliseconds between questions while the server works
const GONE =
  "The app does not answer. If it was stopped, start it again and open the address that it prints.";

/** `problem` is a refusal of the last request, and `sending` says that files are on their way. */
export const store = {
  forms: null,
  state: null,
  details: null,
  verdict: null,
  problem: null,
  sending: false,
};
export const hooks = { render() {}, async loadCharts() {} };

export class Refusal extends Error {
  constructor({ text, cures = [] }) {
    super(text);
    this.problem = { text, cures };
  }
}

export async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Refusal({ text: GONE });
  });
  if (response.ok) return response;
  const isJson = response.headers.get("content-type")?.includes("json");
  throw new Refusal(isJson ? await response.json() : { text: await response.text() });
}

export const ask = async (path, options) => (await request(path, options)).json();

/** Do some work, and show any refusal. It returns whether there was none. */
export async function attempt(work) {
  try {
    await work();
    return true;
  } catch (error) {
    if (error.name === "AbortError") return false;
    if (!(error instanceof Refusal)) throw error;
    store.problem = error.problem;
    return false;
  } finally {
    if (store.state) hooks.render();
  }
}

let queue = Promise.resolve();
let timer;
let verdictVersion = null;

/** Requests take turns, so that a late answer cannot replace a newer one. */
function exchange(path, options) {
  const turn = () => attempt(async () => take(await ask(path, options)));
  return (queue = queue.then(turn, turn));
}

async function take(state) {
  clearTimeout(timer);
  if (state.version !== store.state?.version) {
    const details = state.version ? await ask("details") : null;
    if (details?.isFilled) await hooks.loadCharts(details);
    else store.verdict = null;
    store.details = details;
  }
  if (state.hasVerdict && verdictVersion !== state.version)
    [store.verdict, verdictVersion] = [await ask("verdict"), state.version];
  store.state = state;
  if (state.progress) timer = setTimeout(sync, POLL);
}

export const sync = () => exchange("state");

export function send(path, body = {}) {
  store.problem = null;
  return exchange(path, { method: "POST", body: JSON.stringify(body) });
}

export const change = (action, body) => send(`change/${action}`, body);

let sender;

export async function upload(role, files) {
  if (!files.length) return false;
  const body = new FormData();
  for (const file of files) body.append("file", file);
  const { mostBytes } = store.forms;
  if (files.reduce((sum, file) => sum + file.size, 0) > mostBytes) {
    const text = `That is over ${mostBytes / 1e6} MB. The command line takes files of any size.`;
    return attempt(() => Promise.reject(new Refusal({ text })));
  }
  Object.assign(store, { problem: null, sending: true });
  hooks.render();
  sender = new AbortController();
  const isSent = await exchange(`upload/${role}`, { method: "POST", body, signal: sender.signal });
  store.sending = false;
  hooks.render();
  return isSent;
}

export function cancel() {
  if (store.sending) sender.abort();
  else send("cancel");
}
