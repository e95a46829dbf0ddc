// The catalog's forms: which fields the answers make relevant, rows that come and go, and the sample.

import { onLoad, within } from "./live.js";

function holds(form, condition) {
  return Object.entries(JSON.parse(condition)).every(([name, allowed]) => {
    const text = form.elements[name].value.trim();
    return allowed ? allowed.includes(text) : text !== "";
  });
}

function arrange(form) {
  for (const part of form.querySelectorAll("[data-when]")) part.hidden = !holds(form, part.dataset.when);
  for (const fold of form.querySelectorAll("[data-opens-when]")) fold.open ||= holds(form, fold.dataset.opensWhen);
}

function recheck(form) {
  for (const field of form.querySelectorAll(".is-cel")) {
    if (field.querySelector("textarea").value.trim()) htmx.trigger(field.querySelector(".verdict"), "recheck");
  }
}

function addRow(rows) {
  const template = rows.querySelector(":scope > template");
  template.insertAdjacentHTML("beforebegin", template.innerHTML.replaceAll("__n__", rows.dataset.next++));
  const row = template.previousElementSibling;
  htmx.process(row);
  row.querySelector("input, textarea").focus();
}

document.addEventListener("input", ({ target }) => {
  if (target.matches("[data-ticks-all]")) {
    for (const box of target.closest("[data-ticks]").querySelectorAll("[name]")) box.checked = target.checked;
  }
  const form = target.closest("[data-sheet]");
  if (!form) return;
  arrange(form);
  if (target.matches("[data-samples]")) form.elements.sample.value = target.value;
  if (target.matches("[data-samples], [name=sample], [name$=_schema]")) recheck(form);
});

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-adds]")) addRow(target.closest("[data-rows]"));
  target.closest("[data-removes]")?.closest("[data-row]").remove();
});

// The dots only stand for a stored credential, so typing replaces them.
document.addEventListener("focusin", ({ target }) => target.matches("[data-secret]") && target.select());

onLoad((root) => within(root, "[data-sheet]").forEach(arrange));
