// The import preview: filtering its rows, choosing all that are shown, counting the choice, and asking for values.

const form = document.querySelector(".importing");
const filter = form.querySelector("[data-filter]");
const submit = form.querySelector("[data-draft-them]");
const boxes = [...form.querySelectorAll("[name=tool]")];

function count() {
  const chosen = boxes.filter((box) => box.checked).length;
  submit.textContent = `Draft ${chosen} of ${boxes.length}`;
  submit.disabled = !chosen;
}

for (const values of form.querySelectorAll("[data-candidate] [data-values]")) {
  const box = values.parentElement.querySelector("[name=supplied]");
  const show = () => (values.hidden = !box.checked);
  box.addEventListener("change", show);
  show();
}

if (submit) {
  filter.addEventListener("input", () => {
    const wanted = filter.value.trim().toLowerCase();
    for (const { parentElement: row } of boxes) row.hidden = !row.textContent.toLowerCase().includes(wanted);
  });
  filter.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  for (const button of form.querySelectorAll("[data-choose]")) {
    button.addEventListener("click", () => {
      for (const box of boxes) if (!box.parentElement.hidden) box.checked = button.dataset.choose === "all";
      count();
    });
  }
  form.addEventListener("change", count);
  count();
}
