const connection = document.getElementById("connection");

function showLocalTimes() {
  for (const time of document.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleTimeString();
  }
}

async function refresh() {
  const shown = document.querySelector("main");
  const response = await fetch(`/?seen=${shown.dataset.seen}`);
  if (response.status !== 200) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  for (const entry of fresh.querySelectorAll("#ledger li")) {
    entry.classList.toggle("new", !document.getElementById(entry.id));
  }
  shown.replaceWith(fresh);
  showLocalTimes();
}

async function keepUp() {
  const isClosed = await refresh().then(() => false, () => true);
  if (isClosed !== connection.classList.contains("closed")) {
    connection.classList.toggle("closed", isClosed);
    connection.textContent = isClosed ? "The demo has stopped" : "Live";
  }
  setTimeout(keepUp, isClosed ? 5000 : 500);
}

showLocalTimes();
keepUp();
