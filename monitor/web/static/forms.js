// Sends each form marked data-send once, and leaves what was typed in place until the rig has taken it.
"use strict";

const SEND_PATIENCE_MS = 120_000;
const NOTICE_SHOWS_MS = 10_000;
const UNDO_SHOWS_MS = 60_000;
const NOTICE_KEEPS_ROOM_MS = 600_000;
const UPLOAD_STALLED_MS = 45_000;
const NO_ANSWER = "The rig did not answer. What you entered is still here: try again when it is in reach. It will not be saved twice.";

// Resolves to true once the grower has logged in, without leaving the page.
function logIn() {
  const dialog = document.getElementById("log-in");
  dialog.returnValue = "";
  if (!dialog.open) dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "in"), { once: true }));
}

// A file may take any time while it moves, so only a standstill ends it. Fetch cannot tell the two apart.
function upload(address, body, headers, showProgress) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    let timer;
    const allow = (waitMs) => {
      clearTimeout(timer);
      timer = setTimeout(() => request.abort(), waitMs);
    };
    request.upload.onprogress = ({ loaded, total }) => {
      allow(UPLOAD_STALLED_MS);
      showProgress(loaded / total);
    };
    request.upload.onload = () => allow(SEND_PATIENCE_MS);
    request.onloadend = () => {
      clearTimeout(timer);
      const { status, responseText } = request;
      const lines = request.getAllResponseHeaders().split("\r\n").filter(Boolean);
      resolve(status ? new Response(responseText, { status, headers: lines.map((line) => line.split(/: ?(.*)/, 2)) }) : null);
    };
    request.open("POST", address);
    Object.entries(headers).forEach(([name, value]) => request.setRequestHeader(name, value));
    request.send(body);
    allow(UPLOAD_STALLED_MS);
  });
}

// As fetch, but asks for the password if the login has ended. Null if the rig is out of reach.
async function postToRig(address, body, headers = {}, showProgress = () => {}) {
  const all = { Accept: "application/json", ...headers };
  const options = { method: "POST", body, headers: all, signal: AbortSignal.timeout(SEND_PATIENCE_MS) };
  const answer = await (body instanceof FormData ? upload(address, body, all, showProgress) : fetch(address, options).catch(() => null));
  return answer?.headers.has("X-Log-In") && (await logIn()) ? postToRig(address, body, headers, showProgress) : answer;
}

// The rig's answer, which has `error` unless all went well.
async function askRig(address, body, headers) {
  const answer = await postToRig(address, body, headers);
  return (await answer?.json().catch(() => null)) ?? { error: NO_ANSWER };
}

function showRefusal(form, message) {
  form.querySelector(".refusal")?.remove();
  if (!message) return;
  const notice = Object.assign(document.createElement("p"), { className: "notice error refusal", role: "alert" });
  notice.textContent = message.replaceAll("`", "");
  form.append(notice);
  notice.scrollIntoView({ block: "nearest" });
}

function goTo(address) {
  const [next, here] = [new URL(address, location), location];
  if (next.pathname + next.search !== here.pathname + here.search) return location.assign(next);
  if (next.hash) history.replaceState(null, "", next);
  location.reload();
}

async function sendForm(form, button) {
  const body = form.enctype === "multipart/form-data" ? new FormData(form) : new URLSearchParams(new FormData(form));
  if (button?.name) body.set(button.name, button.value);
  // A note that is sent again keeps the time of its first tap, by which the rig knows it.
  if (form.sent?.words !== String(body)) form.sent = { words: String(body), at: Date.now() };
  body.set("waited_s", Math.round((Date.now() - form.sent.at) / 1000));
  const label = button?.textContent;
  form.ariaBusy = "true";
  showRefusal(form, null);
  if (button?.dataset.busy) button.textContent = button.dataset.busy;
  const { next, error } = await askRig(form.getAttribute("action") ?? location.href, body);
  if (error !== NO_ANSWER) form.sent = null;
  if (!error) form.reset();
  if (!error && form.method !== "dialog") return goTo(next);
  form.ariaBusy = null;
  if (button) button.textContent = label;
  if (error) showRefusal(form, error);
  else form.closest("dialog").close("in");
}

addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (!("send" in form.dataset)) return;
  event.preventDefault();
  if (!form.ariaBusy && (!form.dataset.ask || confirm(form.dataset.ask))) sendForm(form, submitter);
});
addEventListener("click", ({ target }) => {
  if ("dismiss" in target.dataset) target.closest("dialog")?.close() ?? target.closest(".notice")?.remove();
});
addEventListener("pageshow", ({ persisted }) => persisted && document.querySelector("form[aria-busy]") && location.reload());

// Good news goes by itself, or it would still stand there tomorrow; its Undo stays under "Recent changes".
// While somebody may be looking, it keeps its room, so that no button moves. A sleeping phone's timers stand still.
{
  const shownAt = Date.now();
  const age = () => {
    const ageMs = Math.abs(Date.now() - shownAt);
    for (const notice of document.querySelectorAll(".notices :is(.message, .undoable)")) {
      if (notice.querySelector("form[aria-busy]")) continue;
      if (ageMs > NOTICE_KEEPS_ROOM_MS) notice.remove();
      else if (ageMs > (notice.matches(".undoable") ? UNDO_SHOWS_MS : NOTICE_SHOWS_MS)) notice.classList.add("past");
    }
  };
  setInterval(age, 1000);
  document.addEventListener("visibilitychange", age);
}

// A picture that fails to load says so, also one that failed before this script ran.
{
  const tell = (image) => image.closest(".photo")?.parentElement.querySelector(".unreadable")?.removeAttribute("hidden");
  addEventListener("error", ({ target }) => target instanceof HTMLImageElement && tell(target), true);
  for (const image of document.images) if (image.complete && !image.naturalWidth) tell(image);
}
