// The public API. Every URL is relative, so the console works under any prefix.

import { askForKey, currentKey } from "./key.js";

const PATIENCE_MS = 10_000;

/**
 * JSON from the server. Asks for a key until one is accepted; other failures are thrown.
 * A request with no `signal` of its own takes a long silence for a lost connection.
 */
export async function request(path, options = {}) {
  for (;;) {
    const key = currentKey();
    const headers = key ? { Authorization: `Bearer ${key}` } : {};
    const signal = options.signal ?? AbortSignal.timeout(PATIENCE_MS);
    const response = await fetch(path, { ...options, headers, signal }).catch(() => {
      throw new Error("The server cannot be reached. Check that it is running.");
    });
    const body = await response.json().catch(() => null); // a proxy may answer with a page
    if (response.ok && body) return body;
    if (response.status !== 401) {
      throw new Error(body?.message ?? `The server answered with status ${response.status}.`);
    }
    if (key === currentKey()) await askForKey();
  }
}

/** Browsers cannot set headers on a WebSocket, so the key travels as a subprotocol. */
export function openStream(parameters) {
  const url = new URL(`v1/stream?${new URLSearchParams(parameters)}`, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const key = btoa(currentKey()).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  return new WebSocket(url, key ? ["timbrel", `timbrel.key.${key}`] : []);
}
