// An entrant's own page on a ladder: it uploads, and follows the check and then the matches.
"use strict";

const byId = (id) => document.getElementById(id);
const uploadsAddress = `${location.pathname}/uploads`;
const drafts = new Drafts(byId("drafts"));
const editor = byId("editor") && new Editor(byId("editor"), drafts);
const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
let refreshing = Promise.resolve();
let awaitedUpload = null; // the number of one from this page, until its check is over

async function fetchJson(address) {
  return (await fetch(address)).json();
}

async function showNews() {
  const edition = await fetch(`${location.pathname}/edition`);
  byId("dead").hidden = edition.status !== 404;
  const place = edition.headers.get("Place-In-Queue");
  if (place && byId("queue")) byId("queue").querySelector("b").textContent = place;
  if ((await edition.json()) === byId("state").dataset.mark) return;
  const html = await (await fetch(location.pathname)).text();
  const fresh = new DOMParser().parseFromString(html, "text/html");
  const freshEditor = fresh.getElementById("editor"); // a page that is opened after the close has none
  if (freshEditor && !editor) return location.reload();
  for (const part of document.querySelectorAll("[data-live]")) replaceContent(part, fresh.getElementById(part.id));
  for (const button of document.querySelectorAll("#upload .main")) button.hidden = !freshEditor;
  if (freshEditor) editor.follow(freshEditor);
  const settled = byId(`upload-${awaitedUpload}-failed`) ?? byId(`upload-${awaitedUpload}-passed`);
  if (!settled) return;
  awaitedUpload = null;
  if (editor?.hasDraft) return; // they are typing again
  if (settled.dataset.line && settled.id === `upload-${editor?.file.upload}-failed`) editor.numberLines(Number(settled.dataset.line));
  settled.scrollIntoView({ block: "nearest" });
}

// One at a time, so that an older page never replaces a newer one.
function refresh() {
  refreshing = refreshing.then(showNews).catch(() => {}); // the server may be restarting
  return refreshing;
}

function tell(problem) {
  Object.assign(byId("problem"), { hidden: !problem, textContent: problem });
}

// The answer to an upload was lost, which does not say whether the upload was.
async function findUploadAfter(number, body) {
  tell("The connection was lost. Waiting to hear whether it arrived…");
  for (;;) {
    const listed = await fetchJson(uploadsAddress).catch(() => null);
    const arrived = listed?.uploads.find((upload) => upload.number > number && (!body || upload.size === body.size));
    if (arrived) return arrived;
    if (listed && !listed.is_receiving) throw new Error("The connection was lost. Try again.");
    await pause(2);
  }
}

async function post(address, body) {
  const listing = await fetch(uploadsAddress).catch(() => {
    throw new Error("The ladder does not answer. Try again.");
  });
  if (!listing.ok) throw new Error(await listing.text());
  const before = await listing.json();
  if (before.refusal) throw new Error(before.refusal);
  if (body?.size > before.most_bytes) throw new Error(`That is over ${before.most_bytes >> 20} MB.`);
  const lastNumber = before.uploads[0]?.number ?? 0;
  const answer = await fetch(address, { method: "POST", body }).catch(() => null);
  const isFromAProxy = [502, 504].includes(answer?.status);
  if (!answer || isFromAProxy) return findUploadAfter(lastNumber, body);
  if (!answer.ok) throw new Error(await answer.text());
  return answer.json().catch(() => findUploadAfter(lastNumber, body));
}

async function send(button, address, body, onArrival) {
  button.disabled = true;
  tell("");
  try {
    awaitedUpload = (await post(address, body)).number;
    await onArrival?.(awaitedUpload).catch(() => {});
    tell("");
    await refresh();
    byId("uploads")?.scrollIntoView({ block: "nearest" });
  } catch (error) {
    tell(`It was not uploaded. ${error.message}`);
    byId("problem").scrollIntoView({ block: "nearest" });
  }
  button.disabled = false;
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  const [name, code] = [editor.name.value.trim(), editor.area.value];
  const file = form === editor.form ? new File([code], name) : form.querySelector("input").files[0];
  send(form.querySelector(".main"), `${uploadsAddress}?name=${encodeURIComponent(file.name)}`, file, async (upload) => {
    // A draft goes only once the server has shown that it holds that very code.
    const stored = form === editor.form && (await fetchJson(`${uploadsAddress}/${upload}/code`));
    if (stored.code === code) editor.submitted(stored);
  });
});

async function edit(upload, line) {
  const holdsIt = editor.origin === `your upload ${upload}` && (line || !editor.hasDraft);
  if (!holdsIt) editor.openIfSafe(await fetchJson(`${uploadsAddress}/${upload}/code`));
  if (line) editor.showLine(line);
  editor.form.scrollIntoView({ block: "nearest" });
}

document.addEventListener("click", ({ target }) => {
  const { return: version, edit: upload, line } = target.dataset;
  if (version) send(target, version);
  if (upload) edit(upload, Number(line)).catch(() => tell("The ladder does not answer. Try again."));
});

const ownLink = Object.assign(byId("own-link"), { value: location.origin + location.pathname });
ownLink.addEventListener("focus", () => ownLink.select());
byId("copy").addEventListener("click", ({ target }) => {
  ownLink.select();
  if (document.execCommand("copy")) target.textContent = "Copied"; // navigator.clipboard needs TLS
});

(async () => {
  for (;;) {
    await pause(document.querySelector("article[id$=checking]") ? 0.4 : 1.5);
    if (!document.hidden) await refresh();
  }
})();
