// Building the page. Strings only ever become text nodes, so users' text stays text.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

/** Leaves unchanged text alone, so that a selection survives and nothing is announced twice. */
export function setText(node, text) {
  if (node.textContent !== String(text)) node.textContent = text;
}

/** Shows a message in a notice, or hides the notice when there is none. */
export function notify(node, message = "") {
  node.hidden = !message;
  setText(node, message);
}
