// Selecting rows of the inbox. Each keeps the digests that it had when it was ticked, whatever a live update brings,
// so the server can refuse and name one that has changed since.

import { onLoad } from "./live.js";

const form = document.getElementById("selection");
const picked = new Map(); // a box's id, and its requests

function draw() {
  const picks = [...new Set([...picked.values()].flatMap((requests) => requests.split(" ")))];
  form.elements.pick.value = picks.join(" ");
  form.querySelector("[role=status]").textContent = `${picks.length} selected`;
  form.hidden = !picks.length;
  for (const box of document.querySelectorAll("[data-pick]")) box.checked = picked.has(box.id);
}

if (form) {
  onLoad(draw);
  document.addEventListener("change", ({ target }) => {
    if (!target.dataset.pick) return;
    if (target.checked) picked.set(target.id, target.dataset.pick);
    else picked.delete(target.id);
    draw();
  });
  form.addEventListener("reset", () => {
    picked.clear();
    draw();
  });
}
