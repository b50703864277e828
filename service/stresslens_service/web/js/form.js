// Reads what the user has typed, and sends requests that carry their API key.

import { byId } from "./dom.js";

const form = byId("context-form");
export const UNREACHABLE = "The server could not be reached.";
export const needsKey = document.body.dataset.needsKey === "yes";

export function keyHeaders() {
  if (!needsKey) return {};
  const key = byId("key").value.trim();
  if (!key) throw askForKey("Enter this server's API key first.");
  // A header holds bytes, so a key with characters beyond ASCII is sent as UTF-8.
  return { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}` };
}

export function postJson(path, message) {
  const headers = { ...keyHeaders(), "Content-Type": "application/json" };
  return fetchJson(path, { method: "POST", headers, body: JSON.stringify(message) });
}

export async function fetchJson(path, request) {
  const response = await fetch(path, request).catch(() => {
    throw new Error(UNREACHABLE);
  });
  const body = await response.json().catch(() => null);
  if (!response.ok) throw responseError(response.status, body);
  return body;
}

/** Returns the Error to show for a failed response. */
export function responseError(status, problem) {
  if (status === 401) return askForKey("The server did not accept that API key.");
  const message = problem?.detail ?? `The server answered with status ${status}.`;
  return Object.assign(new Error(message), { status });
}

function askForKey(message) {
  byId("key").focus();
  return new Error(message);
}

/** Returns { face, baseline }, without the fields that are blank. */
export const readOptions = () =>
  Object.fromEntries([...new FormData(byId("choices"))].filter(([, value]) => value.trim()));

/** Returns { text, behaviour }, without the fields that are blank. */
export function readSelfReport() {
  if (!form.checkValidity()) {
    byId("context").open = true;
    form.reportValidity();
    throw new Error("One of the behaviour values is out of range.");
  }
  const { text, ...numbers } = Object.fromEntries(new FormData(form));
  const given = Object.entries(numbers).filter(([, value]) => value !== "");
  return {
    ...(text.trim() && { text }),
    ...(given.length && {
      behaviour: Object.fromEntries(given.map(([name, value]) => [name, Number(value)])),
    }),
  };
}
