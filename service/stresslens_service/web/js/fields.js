// What the user has typed: the API key, text and behaviour.

import { byId } from "./dom.js";

const form = byId("context-form");
export const UNREACHABLE = "The server could not be reached.";
export const needsKey = document.body.dataset.needsKey === "yes";

export function keyHeaders() {
  if (!needsKey) return {};
  const key = byId("key").value.trim();
  if (!key) throw askForKey("Enter this server's API key first.");
  // A header is bytes, so a key beyond ASCII goes as UTF-8.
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
  if (!response.ok) throw refusal(response.status, body);
  return body;
}

/** The Error to show for a response that was not a success. */
export function refusal(status, problem) {
  if (status === 401) return askForKey("The server did not accept that API key.");
  const message = problem?.detail ?? `The server answered with status ${status}.`;
  return Object.assign(new Error(message), { status });
}

function askForKey(message) {
  byId("key").focus();
  return new Error(message);
}

/** { face, baseline }, with whatever is blank left out. */
export const choices = () =>
  Object.fromEntries([...new FormData(byId("choices"))].filter(([, value]) => value.trim()));

/** { text, behaviour }, with whatever is blank left out. */
export function context() {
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
