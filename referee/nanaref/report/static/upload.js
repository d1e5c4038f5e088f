// An entrant's own page on a ladder: it uploads, and follows the check and then the matches.
"use strict";

const byId = (id) => document.getElementById(id);
const uploadsAddress = `${location.pathname}/uploads`;
const editor = byId("editor") && new Editor(byId("editor"));
const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
let refreshing = Promise.resolve();
let awaitedUpload = null; // the number of one from this page, until its check is over

async function fetchJson(address) {
  return (await fetch(address)).json();
}

async function showNews() {
  if ((await fetchJson(`${location.pathname}/edition`)) === byId("state").dataset.mark) return;
  const html = await (await fetch(location.pathname)).text();
  const fresh = new DOMParser().parseFromString(html, "text/html");
  if (fresh.getElementById("state").dataset.closed !== byId("state").dataset.closed) return location.reload();
  for (const part of document.querySelectorAll("[data-live]")) replaceContent(part, fresh.getElementById(part.id));
  editor?.follow(fresh.getElementById("editor"));
  const settled = byId(`upload-${awaitedUpload}-failed`) ?? byId(`upload-${awaitedUpload}-passed`);
  if (!settled) return;
  awaitedUpload = null;
  if (editor?.hasDraft) return; // they are typing again
  if (settled.dataset.line) editor?.changed(Number(settled.dataset.line));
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
async function findUploadAfter(number) {
  tell("The connection was lost. Waiting to hear whether it arrived…");
  for (;;) {
    const listed = await fetchJson(uploadsAddress).catch(() => null);
    if (listed?.uploads[0]?.number > number) return listed.uploads[0];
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
  if (!answer || isFromAProxy) return findUploadAfter(lastNumber);
  if (!answer.ok) throw new Error(await answer.text());
  return answer.json().catch(() => findUploadAfter(lastNumber));
}

async function send(button, address, body) {
  button.disabled = true;
  tell("");
  try {
    awaitedUpload = (await post(address, body)).number;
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
  const file = form === editor.form ? new File([editor.area.value], form.dataset.name) : form.querySelector("input").files[0];
  send(form.querySelector(".main"), `${uploadsAddress}?name=${encodeURIComponent(file.name)}`, file);
});

document.addEventListener("click", ({ target }) => {
  if (target.dataset.return) send(target, target.dataset.return);
  if (target.dataset.showLine) editor.showLine(Number(target.dataset.showLine));
});

(async () => {
  for (;;) {
    const isChecking = document.querySelector("article[id$=waiting], article[id$=checking]");
    await pause(isChecking ? 0.4 : 1.5);
    if (!document.hidden) await refresh();
  }
})();
