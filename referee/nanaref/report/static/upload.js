// An entrant's own page on a ladder: it uploads, and follows the check and then the matches.
"use strict";

const panel = document.getElementById("upload");
const uploadsAddress = `${location.pathname}/uploads`;
const isSettled = (upload) => ["passed", "failed"].includes(upload.state);
let uploads = JSON.parse(panel.querySelector("script").textContent);

function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function drawUploads() {
  const playing = uploads.find((upload) => upload.state === "passed");
  const versions = uploads.map((upload, index) => {
    const state = upload === playing ? "passed, and plays" : upload.state;
    const tag = make("span", { className: upload.state === "failed" ? "tag bad" : "tag" }, state);
    const when = make("span", { className: "quiet" }, upload.received);
    const files = upload.files.map((name) => make("a", { href: `${uploadsAddress}/${upload.number}/${name}`, download: name }, name));
    const summary = make("summary", {}, `Version ${upload.number}: ${upload.name} `, tag, " ", when);
    const isOpen = index === 0 && upload.state !== "passed";
    return make("details", { open: isOpen }, summary, make("pre", {}, upload.report || "Waiting for its check."), ...files);
  });
  document.getElementById("versions").replaceChildren(...versions);
}

async function refresh() {
  if (!uploads.every(isSettled)) {
    uploads = (await (await fetch(uploadsAddress)).json()).uploads;
    drawUploads();
  }
  const edition = await (await fetch("../api/edition")).json();
  if (edition === panel.dataset.edition) return;
  const page = new DOMParser().parseFromString(await (await fetch(location.pathname)).text(), "text/html");
  document.getElementById("standing").replaceChildren(...page.getElementById("standing").childNodes);
  panel.dataset.edition = edition;
  enhanceTables();
}

async function follow() {
  if (!document.hidden) await refresh().catch(() => {}); // the server may be restarting
  setTimeout(follow, uploads.every(isSettled) ? 2000 : 400);
}

panel.querySelector("form")?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const [[file], button] = [panel.querySelector("input").files, panel.querySelector("form button")];
  const problem = panel.querySelector("[role=alert]");
  [button.disabled, problem.hidden] = [true, true];
  try {
    const { refusal, most_bytes: most } = await (await fetch(uploadsAddress)).json();
    if (refusal || file.size > most) throw new Error(refusal ?? `That is over ${most >> 20} MB.`);
    const answer = await fetch(`${uploadsAddress}?name=${encodeURIComponent(file.name)}`, { method: "POST", body: file });
    if (!answer.ok) throw new Error(await answer.text());
    uploads.unshift(await answer.json());
    event.target.reset();
    drawUploads();
  } catch (error) {
    Object.assign(problem, { hidden: false, textContent: `It was not uploaded. ${error.message}` });
  }
  button.disabled = false;
});

drawUploads();
follow();
