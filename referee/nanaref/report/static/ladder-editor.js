// A plain editor for one file. It indents, numbers its lines, and keeps what is typed as a draft.
"use strict";

const INDENT = "    ";
const OWN_DRAFT = "this tab's draft";

// A file is { name, code, origin, upload }. The server has every one, so only changes can be lost.
class Editor {
  constructor(form, drafts) {
    this.form = form;
    this.drafts = drafts;
    this.area = form.querySelector("textarea");
    this.name = form.querySelector("#name");
    this.numbers = form.querySelector("pre");
    this.discard = form.querySelector("#discard");
    this.area.addEventListener("input", () => this.changed());
    this.name.addEventListener("input", () => this.changed());
    this.area.addEventListener("keydown", (event) => this.press(event));
    this.area.addEventListener("scroll", () => (this.numbers.scrollTop = this.area.scrollTop));
    this.discard.addEventListener("click", () => {
      this.name.value = this.file.name;
      this.area.select();
      this.type(this.file.code); // as typing, so that it can be undone
    });
    form.querySelector("#starter").addEventListener("click", () => this.openIfSafe(JSON.parse(form.dataset.starter)));
    form.querySelector("#download").addEventListener("click", () => saveAs(this.name.value, this.area.value));
    addEventListener("storage", () => this.keepDraftOfItsOwn());
    addEventListener("beforeunload", (event) => this.isAtRisk && event.preventDefault());
    drafts.onOpen = (key) => this.mayLeaveText() && this.openDraft(key);

    const own = ifPossible(() => sessionStorage.getItem(OWN_DRAFT));
    this.open((this.latest = Editor.fileIn(form)));
    const key = own === "" || drafts.get(own) ? own : drafts.keys()[0];
    if (key) this.openDraft(key);
  }

  static fileIn(form) {
    return { ...JSON.parse(form.dataset.file), code: form.querySelector("textarea").defaultValue };
  }

  get hasDraft() {
    return this.area.value !== this.file.code;
  }

  // Any draft that it held stays in the list of drafts.
  open(file) {
    this.area.value = file.code;
    this.name.value = file.name;
    this.file = { ...file, code: this.area.value };
    this.origin = file.origin;
    this.useKey(null);
    this.changed();
  }

  openIfSafe(file) {
    if (!this.mayLeaveText()) return;
    this.open(file);
    this.form.scrollIntoView({ block: "nearest" });
  }

  mayLeaveText() {
    return !this.isAtRisk || confirm("This browser cannot keep your draft. Discard it?");
  }

  openDraft(key) {
    const draft = this.drafts.get(key);
    this.open(this.latest);
    [this.area.value, this.name.value, this.origin] = [draft.code, draft.name, draft.origin];
    this.useKey(key);
    this.changed();
  }

  useKey(key) {
    this.key = key;
    ifPossible(() => sessionStorage.setItem(OWN_DRAFT, key ?? ""));
    this.drafts.list(key);
  }

  // Another tab may have changed or discarded the draft that both were showing.
  keepDraftOfItsOwn() {
    const stored = this.drafts.get(this.key);
    if (!this.hasDraft || stored?.code === this.area.value) return;
    this.key = null;
    this.changed();
  }

  changed() {
    if (this.hasDraft) {
      if (!this.key) this.useKey(this.drafts.newKey());
      this.isAtRisk = !this.drafts.save(this.key, { name: this.name.value, code: this.area.value, origin: this.origin });
    } else {
      if (this.key) {
        this.drafts.remove(this.key);
        this.useKey(null);
      }
      [this.isAtRisk, this.origin] = [false, this.file.origin];
    }
    const start = this.origin ? `, begun from ${this.origin}` : "";
    const holds = this.file.code ? `This is ${this.origin}.` : "Your bot cannot be edited here. Download it below, or write a new one.";
    const kept = this.isAtRisk ? "This browser cannot keep it, so download it before you leave." : "It is not submitted yet.";
    this.form.querySelector("#holds").textContent = this.hasDraft ? `This is your draft${start}. ${kept}` : holds;
    this.discard.hidden = !this.hasDraft;
    this.numberLines();
  }

  // The server has this file now. Whatever was typed since it was sent is still a draft.
  submitted(file) {
    this.file = file;
    this.origin = file.origin;
    this.changed();
  }

  // Takes up a newer upload, unless it holds a draft.
  follow(freshForm) {
    const [before, file] = [this.latest, Editor.fileIn(freshForm)];
    this.latest = file;
    if (file.upload <= Math.max(before.upload, this.file.upload)) return;
    if (!this.hasDraft) this.open(file);
    else if (this.area.value === file.code) this.submitted(file); // by another tab
  }

  numberLines(markedLine) {
    const numbers = this.area.value.split("\n").map((_, index) => {
      const number = document.createElement(index + 1 === markedLine ? "mark" : "span");
      number.textContent = `${index + 1}\n`;
      return number;
    });
    this.numbers.replaceChildren(...numbers);
    this.numbers.scrollTop = this.area.scrollTop;
  }

  showLine(line) {
    const lines = this.area.value.split("\n");
    const start = lines.slice(0, line - 1).reduce((length, text) => length + text.length + 1, 0);
    this.area.focus();
    this.area.setSelectionRange(start, start + (lines[line - 1] ?? "").length);
    this.area.scrollTo(0, (line - 1) * parseFloat(getComputedStyle(this.area).lineHeight) - this.area.clientHeight / 2);
    this.numberLines(line);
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
