// Elements are built from text nodes only, so a unit's name or note can never become markup.
export const $ = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export function button(text, onclick) {
  return Object.assign(element("button", "", text), { type: "button", onclick });
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

const shown = new WeakMap();

// Rebuilding only on a change keeps selections and taps alive, and screen readers quiet.
export function fill(node, items, build) {
  const key = JSON.stringify(items);
  if (shown.get(node) === key) return;
  shown.set(node, key);
  node.replaceChildren(...items.map(build));
}

export function confirmed(title, text, action) {
  $("confirm-title").textContent = title;
  $("confirm-text").textContent = text;
  $("confirm-yes").textContent = action;
  const dialog = $("confirm");
  dialog.returnValue = "";
  $("confirm-yes").onclick = () => dialog.close("yes");
  $("confirm-no").onclick = () => dialog.close();
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

// A blank context, in CSS pixels and sharp on any screen.
export function blankCanvas(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  pen.lineCap = pen.lineJoin = "round";
  return pen;
}
