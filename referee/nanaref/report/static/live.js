// Shows a ladder's new table when there is one, and leaves the reader where they were.
"use strict";

async function showNewTable() {
  const edition = await (await fetch("api/edition")).json();
  if (edition === document.querySelector("h1").dataset.edition) return;
  const html = await (await fetch("index.html")).text();
  const fresh = new DOMParser().parseFromString(html, "text/html");
  replaceContent(document.getElementById("content"), fresh.getElementById("content"));
}

setInterval(() => {
  if (!document.hidden) showNewTable().catch(() => {}); // the server may be restarting
}, 3000);
