// An entrant's code that is not submitted, kept in this browser until they discard it.
"use strict";

// A browser may refuse storage, or run out of it.
function ifPossible(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

function saveAs(name, code) {
  const href = URL.createObjectURL(new Blob([code], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

// A draft is { name, code, origin, time }. Each has a key of its own, so that tabs need not share.
class Drafts {
  constructor(panel) {
    this.panel = panel;
    this.prefix = `draft ${new URL("..", location).pathname} ${panel.dataset.owner} `;
    this.onOpen = null; // the editor's, if there is one
    const keptByLink = `draft ${location.pathname}`; // where earlier releases kept the only draft
    const code = ifPossible(() => localStorage.getItem(keptByLink));
    if (code !== null && this.save(this.newKey(), { name: panel.dataset.name, code, origin: "an earlier version" })) this.remove(keptByLink);
    addEventListener("storage", () => this.list(this.keyInEditor));
    this.list(null);
  }

  newKey() {
    return `${this.prefix}${Date.now()} ${Math.random()}`;
  }

  get(key) {
    return key?.startsWith(this.prefix) ? ifPossible(() => JSON.parse(localStorage.getItem(key))) : null;
  }

  // Returns whether it could.
  save(key, draft) {
    return ifPossible(() => localStorage.setItem(key, JSON.stringify({ ...draft, time: Date.now() }))) !== null;
  }

  remove(key) {
    ifPossible(() => localStorage.removeItem(key));
  }

  // Newest first.
  keys() {
    const keys = ifPossible(() => Object.keys(localStorage)) ?? [];
    return keys.filter((key) => this.get(key)).sort((a, b) => this.get(b).time - this.get(a).time);
  }

  // Shows all but the one that is in the editor.
  list(keyInEditor) {
    this.keyInEditor = keyInEditor;
    const keys = this.keys().filter((key) => key !== keyInEditor);
    this.panel.querySelector("ul").replaceChildren(...keys.map((key) => this.row(key)));
    this.panel.hidden = !keys.length;
  }

  row(key) {
    const { name, code, time } = this.get(key);
    const row = this.panel.querySelector("template").content.cloneNode(true);
    row.querySelector("b").textContent = name;
    row.querySelector(".when").textContent = new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
    row.querySelector("pre").textContent = code;
    row.querySelector("details").open = !this.onOpen;
    const [open, download, discard] = row.querySelectorAll("button");
    open.hidden = !this.onOpen;
    open.onclick = () => this.onOpen(key);
    download.onclick = () => saveAs(name, code);
    discard.onclick = () => {
      if (confirm(`Discard this draft of ${name} for good?`)) this.remove(key);
      this.list(this.keyInEditor);
    };
    return row;
  }
}
