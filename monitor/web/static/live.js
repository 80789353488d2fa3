// Keeps the first page current, and says so loudly when it cannot.
"use strict";

const ASK_EVERY_MS = 30_000;
const ASK_IN_PROGRESS_MS = 5000;
const PATIENCE_MS = 20_000;
const shown = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.innerHTML]));
let heardAt = Date.now();
let askedAt = heardAt;

// `fault` is the id of the warning to show, if any.
function showContact(fault) {
  for (const id of ["out-of-touch", "logged-out"]) document.getElementById(id).hidden = id !== fault;
  document.body.classList.toggle("out-of-touch", Boolean(fault));
}

// What is typed, opened or in focus stays so.
function replace(part, markup) {
  const keyOf = (element) => [
    element.tagName, element.closest("[id]").id, element.name, element.getAttribute("href"),
    element.matches("details, summary") ? element.closest("details").id || element.closest("details").firstElementChild.textContent : "",
    element.matches("button") ? element.textContent : "",
  ].join();
  const controls = () => [...part.querySelectorAll("a, button, details, summary, select, input:not([type=hidden]), [tabindex]")];
  const before = new Map(controls().map((element) => [keyOf(element), element]));
  const focused = part.contains(document.activeElement) && keyOf(document.activeElement);
  part.innerHTML = markup;
  window.wakeCharts?.();
  for (const element of controls()) {
    const old = before.get(keyOf(element));
    if (old?.matches("details")) element.open = old.open;
    if (old?.matches("input, select") && old.value !== old.defaultValue) element.value = old.value;
    if (old && element.form) element.form.sent = old.form.sent;
    if (keyOf(element) === focused) element.focus({ preventScroll: true });
  }
}

async function refresh() {
  askedAt = Date.now();
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (new URL(response.url).pathname.endsWith("/login")) return showContact("logged-out");
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    // An error page lacks these parts, and so ends up below as well.
    document.getElementById("heard").textContent = fresh.getElementById("heard").textContent;
    for (const [id, before] of shown) {
      const [part, now] = [document.getElementById(id), fresh.getElementById(id).innerHTML];
      if (now === before || part.querySelector("form[aria-busy]")) continue;
      replace(part, now);
      shown.set(id, now);
    }
    heardAt = Date.now();
    showContact(null);
  } catch {
    showContact("out-of-touch");
  }
}

// A phone stops timers while it sleeps, so the page's age is read from the clock on waking.
function check() {
  const old = Math.abs(Date.now() - heardAt) > ASK_EVERY_MS + PATIENCE_MS;
  if (old && !document.body.classList.contains("out-of-touch")) showContact("out-of-touch");
  const isAnswered = heardAt >= askedAt;
  const waitMs = isAnswered && document.querySelector("[data-progress]") ? ASK_IN_PROGRESS_MS : ASK_EVERY_MS;
  if (!document.hidden && Math.abs(Date.now() - askedAt) >= waitMs) refresh();
}

setInterval(check, 1000);
document.addEventListener("visibilitychange", check);
addEventListener("pageshow", check);
addEventListener("offline", refresh);
addEventListener("online", refresh);
document.querySelector("#logged-out button").onclick = () => logIn().then(refresh);
// A browser may bring a closed tab back from its own copy, of any age.
if (performance.getEntriesByType("navigation")[0]?.type === "back_forward") refresh();
