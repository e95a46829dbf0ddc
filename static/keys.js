// The keyboard. A key presses whichever control names it in data-key; j and k move along the rows.

const shown = (selector) => [...document.querySelectorAll(selector)].filter((element) => element.checkVisibility());

function position(rows) {
  const focused = rows.findIndex((row) => (row.closest("li") ?? row).contains(document.activeElement));
  return focused < 0 ? rows.findIndex((row) => row.hasAttribute("aria-current")) : focused;
}

function select() {
  const rows = shown(".list a.row");
  rows[position(rows)]?.parentElement.querySelector("[data-pick]")?.click();
}

function step(by) {
  const isSplit = document.querySelector(".split");
  const rows = isSplit ? [...document.querySelectorAll(".list a.row")] : shown("a.row");
  const from = position(rows);
  const row = rows[from < 0 ? 0 : from + by];
  if (!row) return document.querySelector(`.pager [rel=${by > 0 ? "next" : "prev"}]`)?.click();
  row.focus();
  if (isSplit) row.click();
}

// The agent is told why, so with no note yet, r goes to the note and Enter sends it.
function reject(button) {
  const { note } = button.form.elements;
  if (note.value.trim()) return button.click();
  const bar = button.closest(".bar");
  bar.classList.add("rejecting");
  note.addEventListener("blur", () => bar.classList.remove("rejecting"), { once: true });
  note.focus();
}

function whileTyping(event) {
  if (event.key === "Escape") event.target.blur();
  const bar = event.target.closest(".rejecting");
  if (bar && event.key === "Enter" && !event.shiftKey) {
    event.preventDefault();
    bar.querySelector("[data-key=r]").click();
  }
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  // A held key must not confirm the dialog that it has just opened.
  if (document.querySelector("dialog[open]")) return event.repeat && event.key === "Enter" && event.preventDefault();
  if (event.target.matches("input:not([data-pick]), textarea, select")) return whileTyping(event);
  if (event.key === "j" || event.key === "k") return step(event.key === "j" ? 1 : -1);
  if (event.key === "x") return select();
  if (event.key === "/" && shown("[type=search]").length) {
    event.preventDefault();
    return shown("[type=search]")[0].focus();
  }
  if (event.key === "?") return document.getElementById("keys")?.showModal();
  const control = shown("[data-key]").find((element) => element.dataset.key === event.key);
  // While the next request is loading, the buttons still belong to the last.
  const isLoading = document.querySelector(".htmx-request:not(#pulse)") && !control?.closest("#selection");
  if (!control || event.repeat || isLoading) return;
  event.preventDefault();
  if (event.key === "r") reject(control);
  else control.click();
});
