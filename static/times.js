// Puts each <time> in the reader's own zone, with the exact time on hover.

import { onLoad, within } from "./live.js";

const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "full", timeStyle: "long" });
const today = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const otherDay = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function length(seconds) {
  if (seconds < 60) return `${Math.floor(seconds)} s`;
  // Hours are rounded down, and "1 h" would hide nearly half of what is left.
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86400)} days`;
}

const styles = {
  relative: (ahead) => (ahead > 0 ? `in ${length(ahead)}` : ahead > -60 ? "just now" : `${length(-ahead)} ago`),
  left: (ahead) => (ahead > 0 ? `${length(ahead)} left` : "expired"),
  late: (ahead) => length(Math.max(0, -ahead)),
  clock: (_, at) => (at.toDateString() === new Date().toDateString() ? today : otherDay).format(at),
  countdown(ahead) {
    const seconds = Math.max(0, Math.ceil(ahead));
    return seconds >= 3600 ? length(seconds) : `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  },
};

function show(root) {
  for (const time of within(root, "time[data-style]")) {
    const at = new Date(time.dateTime);
    const text = styles[time.dataset.style]((at - Date.now()) / 1000, at);
    if (time.textContent !== text) time.textContent = text;
    time.title ||= exact.format(at);
  }
}

onLoad(show);
setInterval(() => show(document.body), 1000);
