// A plain editor for one file. It indents, numbers its lines, and keeps a draft across reloads.
"use strict";

const INDENT = "    ";

class Editor {
  constructor(form) {
    this.form = form;
    this.area = form.querySelector("textarea");
    this.numbers = form.querySelector("pre");
    this.discard = form.querySelector("#discard");
    this.draftKey = `draft ${location.pathname}`;
    this.submitted = this.area.defaultValue;
    this.area.value = this.storage((store) => store.getItem(this.draftKey)) ?? this.submitted;
    this.area.addEventListener("input", () => this.changed());
    this.area.addEventListener("keydown", (event) => this.press(event));
    this.area.addEventListener("scroll", () => (this.numbers.scrollTop = this.area.scrollTop));
    this.discard.addEventListener("click", () => {
      this.area.select();
      this.type(this.submitted); // as typing, so that it can be undone
    });
    this.changed();
  }

  get hasDraft() {
    return this.area.value !== this.submitted;
  }

  // A browser may refuse all storage. The editor then works without drafts.
  storage(use) {
    try {
      return use(localStorage);
    } catch {
      return null;
    }
  }

  changed(markedLine) {
    this.storage((store) => (this.hasDraft ? store.setItem(this.draftKey, this.area.value) : store.removeItem(this.draftKey)));
    this.discard.hidden = !this.hasDraft;
    const numbers = this.area.value.split("\n").map((_, index) => {
      const number = document.createElement(index + 1 === markedLine ? "mark" : "span");
      number.textContent = `${index + 1}\n`;
      return number;
    });
    this.numbers.replaceChildren(...numbers);
    this.numbers.scrollTop = this.area.scrollTop;
  }

  // Takes up an upload that is newer than what it holds. A draft stays as it is.
  follow(freshForm) {
    if (freshForm.dataset.upload === this.form.dataset.upload) return;
    Object.assign(this.form.dataset, freshForm.dataset);
    const code = freshForm.querySelector("textarea").defaultValue;
    if (!this.hasDraft) this.area.value = code;
    this.submitted = code;
    this.changed();
  }

  showLine(line) {
    const lines = this.area.value.split("\n");
    const start = lines.slice(0, line - 1).reduce((length, text) => length + text.length + 1, 0);
    this.area.focus();
    this.area.setSelectionRange(start, start + (lines[line - 1] ?? "").length);
    this.area.scrollTo(0, (line - 1) * parseFloat(getComputedStyle(this.area).lineHeight) - this.area.clientHeight / 2);
    this.changed(line);
    this.form.scrollIntoView({ block: "nearest" });
  }

  press(event) {
    const isLeaving = this.lastKey === "Escape";
    if (event.key !== "Shift") this.lastKey = event.key;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (event.key === "Tab" && !isLeaving) this.indent(event.shiftKey);
    else if (event.key === "Enter") this.breakLine();
    else return;
    event.preventDefault();
  }

  get lineStart() {
    return this.area.value.slice(0, this.area.selectionStart).lastIndexOf("\n") + 1;
  }

  breakLine() {
    const before = this.area.value.slice(this.lineStart, this.area.selectionStart);
    const opensBlock = /^[^#]*:\s*(#.*)?$/.test(before);
    this.type(`\n${before.match(/^[ \t]*/)[0]}${opensBlock ? INDENT : ""}`);
  }

  indent(outwards) {
    const { selectionStart, selectionEnd, value } = this.area;
    if (!outwards && selectionStart === selectionEnd) return this.type(INDENT);
    const start = this.lineStart;
    const lines = value.slice(start, selectionEnd);
    const moved = outwards ? lines.replace(/^( {1,4}|\t)/gm, "") : lines.replace(/^(?=.)/gm, INDENT);
    if (moved === lines) return;
    this.area.setSelectionRange(start, selectionEnd);
    this.type(moved);
    if (selectionStart !== selectionEnd) this.area.setSelectionRange(start, start + moved.length);
  }

  // Of the ways to change a text area, only this one leaves undo working.
  type(text) {
    this.area.focus();
    document.execCommand(text ? "insertText" : "delete", false, text);
  }
}
