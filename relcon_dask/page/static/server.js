// The state that the server last gave, and every request to it.

const UNREACHABLE =
  "The server has stopped or can't be reached, so nothing more is being saved. Every answer that" +
  " the page showed as saved is kept. Start it again, and open the new link.";
const SILENT =
  "The server is not responding: it may be suspended, or its tunnel may be down. An answer is kept" +
  " only once the page shows it as saved.";
const PATIENCE = 8000; // milliseconds for a poll
const POLL = { busy: 250, idle: 1500 };

export const state = { kind: sessionStorage.getItem("kind") ?? "", overview: null, revision: -1 };
const listeners = { change: [], trouble: [] };
let stepping = false;
let timer;

export const on = (event, listener) => listeners[event].push(listener);
const emit = (event, ...details) => listeners[event].forEach((each) => each(...details));
const context = () => ({ kind: state.kind, overview: state.overview?.number ?? 0 });

async function request(path, options) {
  let response, body;
  try {
    response = await fetch(`api/${path}`, options);
    body = await response.json();
  } catch {
    throw Object.assign(new Error(options?.signal?.aborted ? SILENT : UNREACHABLE), { lost: true });
  }
  if (!response.ok) throw Object.assign(new Error(body.error), { lost: response.status === 403 });
  return body;
}

export const read = (what, query, options) =>
  request(`${what}?${new URLSearchParams({ ...context(), ...query })}`, options);

const post = (what, body) =>
  request(what, { method: "POST", body: JSON.stringify({ ...context(), ...body }) });

/** Replies may overtake each other, so one for an earlier state or another kind is dropped. */
function accept(reply, kind) {
  if (reply.revision >= state.revision && kind === state.kind) {
    if (reply.overview?.number < state.overview?.number) delete reply.overview;
    Object.assign(state, reply);
    emit("change");
  }
}

function schedule() {
  const busy = (state.updating && !state.failure) || state.finishing?.working;
  clearTimeout(timer);
  timer = setTimeout(refresh, busy ? POLL.busy : POLL.idle);
}

export async function refresh() {
  const kind = state.kind;
  try {
    accept(await read("state", {}, { signal: AbortSignal.timeout(PATIENCE) }), kind);
    emit("trouble", "connection", state.failure);
  } catch (error) {
    emit("trouble", "connection", error.message);
  }
  schedule();
}

export function setKind(kind) {
  sessionStorage.setItem("kind", (state.kind = kind));
  return refresh();
}

/** Take a step, and say whether it was stored. A key pressed meanwhile was meant for no question. */
export async function act(action, details, what = "act") {
  if (stepping) return false;
  stepping = true;
  document.body.setAttribute("aria-busy", "true");
  const kind = state.kind;
  try {
    accept(await post(what, { action, revision: state.revision, ...details }), kind);
    emit("trouble", "step", null);
    schedule();
    return true;
  } catch (error) {
    emit("trouble", "step", error.lost ? null : `Not saved. ${error.message}`);
    await refresh();
    return false;
  } finally {
    stepping = false;
    document.body.removeAttribute("aria-busy");
  }
}

export const segmentNamed = (name) => state.overview.segments.find((each) => each.name === name);
