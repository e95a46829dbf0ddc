// Small behaviours that templates ask for by attribute: data-opens, data-closes, data-copy, data-draft, data-instant.

import { onLoad, within } from "./live.js";

document.addEventListener("click", (event) => {
  // The next request opens under the pointer, so the second half of a double click must not decide it.
  if (event.detail > 1 && event.target.closest("form button")) return event.preventDefault();
  const opener = event.target.closest("[data-opens]");
  if (opener) {
    event.preventDefault();
    if (opener.form?.reportValidity() ?? true) document.getElementById(opener.dataset.opens).showModal();
  }
  event.target.closest("[data-closes]")?.closest("dialog").close();
});

document.addEventListener("change", (event) => {
  if (event.target.matches("[data-instant] select")) event.target.form.requestSubmit();
});

// A note that hasn't been sent is kept in this tab, so looking at something else doesn't lose it.
document.addEventListener("input", ({ target }) => {
  if (target.dataset.draft) sessionStorage.setItem(`draft:${target.dataset.draft}`, target.value);
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const { elt, verb } = detail.requestConfig;
  if (verb !== "post" || detail.xhr.status !== 200) return;
  for (const field of elt.querySelectorAll("[data-draft]")) sessionStorage.removeItem(`draft:${field.dataset.draft}`);
});

function offerCopy(block) {
  const text = block.textContent;
  const button = Object.assign(document.createElement("button"), { className: "button", textContent: "Copy" });
  button.addEventListener("click", async () => {
    // A script needs its last line ended. A token or a link must paste as it is.
    await navigator.clipboard.writeText(text.includes("\n") ? `${text}\n` : text);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
  block.append(button);
}

onLoad((root) => {
  for (const field of within(root, "[data-draft]")) field.value ||= sessionStorage.getItem(`draft:${field.dataset.draft}`) ?? "";
  if (navigator.clipboard) within(root, "[data-copy]:not(:has(button))").forEach(offerCopy);
});

for (const current of document.querySelectorAll(".list [aria-current]")) {
  current.scrollIntoView({ block: "nearest", inline: "nearest" });
}
