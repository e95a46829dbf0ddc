// Keeps a page current without disturbing the person who is using it. The server's side is approvals/pages/live.py.

const served = new WeakMap(); // each region as the server sent it, before times and the like were rewritten
let underWay = 0; // requests that the person made
let latestPoll = null;

// The CSRF token is masked afresh in every reply, so it says nothing about change.
const markup = (region) => region.outerHTML.replace(/name="csrfmiddlewaretoken" value="\w+"/g, "");
const isPoll = (event) => event.detail.requestConfig.elt.id === "pulse";

export function onLoad(prepare) {
  prepare(document.body);
  document.addEventListener("htmx:load", (event) => prepare(event.target));
}

export const within = (root, selector) => [...(root.matches(selector) ? [root] : []), ...root.querySelectorAll(selector)];

onLoad((root) => {
  for (const region of within(root, "[data-live]")) if (!served.has(region)) served.set(region, markup(region));
});

function isInUse(region) {
  const isTouched = (field) =>
    field === document.activeElement || (field.matches("select") ? field.dataset.touched : field.value !== "");
  const fields = [...region.querySelectorAll("textarea, select, input:not([type=hidden], [data-pick])")];
  return region.querySelector("dialog[open]") || fields.some(isTouched);
}

function replace(region, fresh) {
  const focused = region.contains(document.activeElement) && document.activeElement;
  const opened = new Map([...region.querySelectorAll("details[id]")].map((details) => [details.id, details.open]));
  region.replaceWith(fresh);
  htmx.trigger(fresh, "htmx:load");
  htmx.process(fresh);
  for (const details of fresh.querySelectorAll("details[id]")) details.open = opened.get(details.id) ?? details.open;
  if (focused) counterpart(focused, fresh)?.focus({ preventScroll: true });
}

function counterpart(element, fresh) {
  const identity = (one) => [one.tagName, one.id || one.getAttribute("href") || one.value || one.closest("[id]").id].join();
  return [...fresh.querySelectorAll(element.tagName)].find((other) => identity(other) === identity(element));
}

function merge(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  for (const region of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (fresh && region.isConnected && markup(fresh) !== served.get(region) && !isInUse(region)) replace(region, fresh);
  }
}

function complain(text) {
  const toast = Object.assign(document.createElement("p"), { className: "toast bad", textContent: text });
  document.getElementById("toasts")?.replaceChildren(toast);
}

document.addEventListener("change", (event) => (event.target.dataset.touched = "yes"));

document.addEventListener("htmx:beforeRequest", (event) => {
  if (isPoll(event)) {
    if (document.hidden || underWay) event.preventDefault();
    else latestPoll = event.detail.xhr;
    return;
  }
  // A poll that is still out describes the page that the person is leaving.
  latestPoll = null;
  underWay += 1;
  event.detail.xhr.addEventListener("loadend", () => (underWay -= 1));
});

document.addEventListener("htmx:beforeSwap", (event) => {
  const { xhr } = event.detail;
  const isHtml = xhr.getResponseHeader("Content-Type")?.startsWith("text/html");
  if (isPoll(event)) {
    event.detail.shouldSwap = false;
    document.getElementById("offline").hidden = xhr.status < 400;
    if (xhr === latestPoll && xhr.status === 200) merge(xhr.responseText);
  } else if (xhr.getResponseHeader("HX-Retarget")) {
    event.detail.shouldSwap = true;
  } else if (xhr.status >= 500 || (xhr.status >= 400 && !isHtml)) {
    event.detail.shouldSwap = false;
    complain(xhr.status === 413 ? xhr.responseText : `That didn't work (${xhr.status}). Reload to see how things stand.`);
  } else if (isHtml) {
    // htmx would carry the focus over to the next request's note, where the next key would be typed.
    if (xhr.status === 200 && event.detail.target.contains(document.activeElement)) document.activeElement.blur();
    xhr.addEventListener("loadend", () => merge(xhr.responseText));
  }
});

for (const failure of ["htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(failure, (event) => {
    if (isPoll(event)) document.getElementById("offline").hidden = false;
    else complain("Lastcall didn't answer, so this may not have been recorded. It is safe to try again.");
  });
}
