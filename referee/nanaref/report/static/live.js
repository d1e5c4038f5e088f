// Shows a ladder's new table when there is one.
"use strict";

setInterval(async () => {
  if (document.hidden) return;
  const edition = await fetch("api/edition").then((answer) => answer.json(), () => null);
  if (edition && edition !== document.querySelector("h1").dataset.edition) location.reload();
}, 5000);
