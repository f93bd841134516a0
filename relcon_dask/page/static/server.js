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
const listeners = { change: [], trouble: [], step: [], highlight: [] };
const holds = new Map(); // of open dialogs' parts
let stepping = false;
let steps = 0;
let timer;

export const on = (event, listener) => listeners[event].push(listener);
export const emit = (event, ...details) => listeners[event].forEach((each) => each(...details));

/** For as long as `part` is shown, the server keeps the overview whose number `seen` gives. */
export const hold = (part, seen) => holds.set(part, seen);

function context() {
  for (const part of holds.keys()) if (!part.isConnected) holds.delete(part);
  return { kind: state.kind, overview: state.overview?.number ?? 0, held: [...holds.values()].map((seen) => seen() ?? 0) };
}

/** Ask the server. Unless the details say otherwise, they are about the overview that is shown. */
export async function read(what, details, signal) {
  let response, body;
  try {
    response = await fetch(`api/${what}`, { method: "POST", body: JSON.stringify({ ...context(), ...details }), signal });
    body = await response.json();
  } catch {
    throw Object.assign(new Error(signal?.aborted ? SILENT : UNREACHABLE), { lost: true });
  }
  if (!response.ok) throw Object.assign(new Error(body.error), { lost: response.status === 403 });
  return body;
}

/** A function that has one job under way at most. Of those that wait, only the last is done. */
export function oneAtATime(job) {
  let [running, wanted] = [false, false];
  return async () => {
    wanted = true;
    if (running) return;
    for (running = true; wanted; ) {
      wanted = false;
      try {
        await job(() => wanted);
        emit("trouble", job, null);
      } catch (error) {
        emit("trouble", job, error.lost ? null : error.message);
      }
    }
    running = false;
  };
}

/** Replies may overtake each other, so one for an earlier state or another kind is dropped. */
function accept(reply, kind) {
  if (reply.revision >= state.revision && kind === state.kind) {
    if (reply.kind) sessionStorage.setItem("kind", reply.kind);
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
  const [kind, sent] = [state.kind, steps];
  try {
    const reply = await read("state", {}, stepping ? null : AbortSignal.timeout(PATIENCE));
    if (sent === steps && !stepping) accept(reply, kind); // or else the step's own reply is due
    emit("trouble", "connection", state.failure);
  } catch (error) {
    emit("trouble", "connection", error.message);
  }
  schedule();
}

export function setKind(kind) {
  state.kind = kind;
  sessionStorage.setItem("kind", kind);
  return refresh();
}

/** Take a step, and say whether it was stored. A key pressed meanwhile was meant for no question. */
export async function act(action, details, what = "act") {
  if (stepping) return false;
  stepping = true;
  document.body.setAttribute("aria-busy", "true");
  const kind = state.kind;
  let reply;
  try {
    reply = await read(what, { action, revision: state.revision, seen: state.overview.number, ...details });
  } catch (error) {
    emit("trouble", "step", error.lost ? null : `Not saved. ${error.message}`);
  }
  [stepping, steps] = [false, steps + 1];
  if (reply) {
    emit("trouble", "step", null);
    emit("step", reply, action, details ?? {});
    accept(reply, kind);
    schedule();
  } else await refresh();
  document.body.toggleAttribute("aria-busy", stepping);
  return Boolean(reply);
}

export const isStepping = () => stepping;
export const segmentNamed = (name) => state.overview.segments.find((each) => each.name === name);
export const segmentNumbered = (number) => state.overview.segments.find((each) => each.number === number);
