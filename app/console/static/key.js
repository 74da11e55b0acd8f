// The API key: asked for in a dialog, kept for this tab only, never put in a URL.

import { byId, notify } from "./dom.js";

const SLOT = `timbrel-key:${location.pathname}`;
const dialog = byId("key-dialog");
let key = remembered();
let question = null;

function remembered(value) {
  try {
    if (value !== undefined) sessionStorage.setItem(SLOT, value);
    return sessionStorage.getItem(SLOT) ?? "";
  } catch {
    return value ?? ""; // storage is blocked: the key lasts until a reload
  }
}

export const currentKey = () => key;

/** Resolves once a new key has been entered. Requests refused together share one dialog. */
export function askForKey() {
  question ??= new Promise((resolve) => {
    notify(byId("key-notice"), key && "The server refused that key. Check it and try again.");
    dialog.onclose = () => dialog.showModal(); // nothing works without a key
    dialog.onsubmit = (event) => {
      event.preventDefault();
      key = remembered(byId("key").value.trim());
      byId("key").value = "";
      dialog.onclose = () => {
        question = null;
        resolve();
      };
      dialog.close();
    };
    dialog.showModal();
  });
  return question;
}
