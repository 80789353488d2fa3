"use strict";

const SMALL_BUD_PX = 70;
const FINGER_PX = 14; // on the screen: a tap this near a circle's middle means that circle
const byId = (id) => document.getElementById(id);
const inWords = (buds) => `${buds} bud${buds === 1 ? "" : "s"}`;
let underWay = false; // the grower has begun something that reloading the page would lose

class Refusal extends Error {} // the rig has answered, so trying again would not help
class UnusablePhoto extends Error {} // another must be chosen

async function checkPhoto(file, mostMb) {
  if (file.size > mostMb * 1e6) {
    throw new UnusablePhoto(`${file.name} is over ${mostMb} MB, so it was not sent. Choose a smaller photo size in the camera.`);
  }
  await file.arrayBuffer().catch(() => {
    throw new UnusablePhoto(`This device could not read ${file.name}. If it lies in the cloud, download it first.`);
  });
}

// Returns the address to go on to. Whatever fails, the page stays as it is, with its marks and its photo.
async function send(form, body, showProgress = () => {}) {
  const file = body.get("photo");
  if (file) await checkPhoto(file, form.dataset.mostMb);
  const answer = await postToRig(form.action, body, {}, showProgress);
  const { next, error } = (await answer?.json().catch(() => null)) ?? {};
  if (error) throw new Refusal(error);
  if (!next) throw new Error("The rig is not answering. Keep this page open, and try again when it is in reach.");
  return next;
}

function complain(form, error) {
  const notice = form.querySelector("[role=alert]");
  notice.textContent = error?.message ?? "";
  notice.hidden = !error;
  if (error) notice.scrollIntoView({ block: "nearest" });
}

function followWork(notice) {
  async function ask() {
    try {
      const { busy } = await (await fetch(notice.dataset.source)).json();
      if (!busy && !underWay) return location.reload();
      notice.textContent = busy || "Done. Reload the page to see the result.";
      if (!busy) return;
    } catch {
      notice.textContent = "The rig is not answering. Trying again.";
    }
    setTimeout(ask, 1000);
  }
  setTimeout(ask, 500);
}

// One request a photo, since a whole set from a phone is more than one request may hold.
function sendOneByOne(form) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const button = form.querySelector("button");
    const files = [...form.elements.photo.files];
    const label = button.textContent;
    const failures = [];
    let next;
    button.disabled = true;
    for (const [index, file] of files.entries()) {
      button.textContent = `Sending ${index + 1} of ${files.length}`;
      const body = new FormData();
      body.append("photo", file);
      await send(form, body).then((address) => (next = address), (error) => failures.push(error.message));
    }
    const message = [...new Set(failures)].join("\n");
    if (next) {
      if (message) alert(message);
      return location.assign(next);
    }
    complain(form, { message });
    Object.assign(button, { disabled: false, textContent: label });
  });
}

// The rig decides which names are the same. This only serves to say what a name will do.
const spelling = (name) => String(name.toLowerCase().match(/\d+|[^\s\p{P}]/gu)?.map((part) => part.replace(/^0+(?=\d)/, "")));

// Offers the vine's own views, and says what the names will do.
function offerNames(form) {
  const place = form.querySelector(".place");
  const walks = Object.entries(JSON.parse(place.dataset.walks));
  const { vine, view } = form.elements;
  const walk = () => walks.find(([name]) => spelling(name) === spelling(vine.value))?.[1];
  const repeated = () => walk()?.taken.find((name) => spelling(name) === spelling(view.value));

  function show() {
    view.list.replaceChildren(...(walk()?.taken ?? []).map((name) => new Option("", name)));
    const effect = repeated() ? `Repeats ${repeated()}: the newer photo counts.` : walk() ? "A new view of this vine." : "A new vine.";
    place.querySelector("p").textContent = vine.value.trim() ? effect : "";
  }

  place.addEventListener("input", show);
  return { walk, repeated, show };
}

// Keeps the form on a new view, unless the grower types a name or asks to retake. Returns a function that shows which.
function proposeViews(form) {
  const { vine, view, proposed, retake } = form.elements;
  const { walk, repeated, show } = offerNames(form);
  const firstView = walk()?.taken[0] ?? view.value; // so that the next vine's views are named like this one's
  let again = "again" in form.dataset; // the last photo was refused

  function label() {
    const words = repeated() ? `Retake ${repeated()}` : vine.defaultValue ? "Next photo" : "Take a photo";
    byId("shoot").textContent = again && view.value === view.defaultValue ? "Take it again" : words;
    show();
  }

  function propose() {
    const sameVine = vine.value === vine.defaultValue;
    const taken = walk()?.taken ?? [];
    const inTurn = retake.checked && taken[sameVine ? taken.indexOf(form.dataset.after) + 1 : 0];
    again &&= sameVine;
    view.value = again ? view.defaultValue : inTurn || (walk()?.new ?? firstView);
    proposed.value = inTurn ? "" : view.value; // the rig moves on from a proposed view that is taken
    label();
  }

  let typed = false;
  view.addEventListener("input", () => ((typed = true), (proposed.value = ""), label()));
  vine.addEventListener("input", () => (typed ? label() : propose()));
  retake.addEventListener("change", () => ((typed = again = false), propose()));
  byId("next-vine")?.addEventListener("click", ({ target }) => {
    vine.value = target.value;
    typed = false;
    propose();
    saveMarks().catch(() => {});
  });
  addEventListener("marked", () => {
    again = false; // the refused photo has a count now
    if (!typed) propose();
  });
  propose();
  return label;
}

function takeNextPhoto(form) {
  const { photo, vine, view } = form.elements;
  const shoot = byId("shoot");
  const showLabel = proposeViews(form);
  let sending = false;

  function open(camera) {
    if (!form.reportValidity()) return;
    underWay = true;
    saveMarks().catch(() => {}); // now, since a phone may drop the page while its camera is open
    if (camera) photo.setAttribute("capture", "environment");
    else photo.removeAttribute("capture");
    photo.value = ""; // or choosing the same file again would be no change
    byId("resend").hidden = true;
    photo.click();
  }

  async function submit(event) {
    event.preventDefault();
    if (sending || !photo.files.length) return;
    byId("resend").hidden = false;
    if (!form.reportValidity()) return;
    const body = new FormData(form);
    const hold = (held) => form.querySelectorAll("button").forEach((button) => (button.disabled = sending = held));
    const showProgress = (share) => (shoot.textContent = share < 1 ? `Sending, ${Math.floor(100 * share)} %` : "Counting");
    underWay = true;
    hold(true);
    complain(form, null);
    byId("resend").hidden = true;
    showProgress(0);
    try {
      await saveMarks({ orDrop: true });
      const next = await send(form, body, showProgress);
      await saveMarks({ orDrop: true }); // taps that were made meanwhile
      location.assign(next);
    } catch (error) {
      complain(form, error);
      hold(false);
      showLabel();
      byId("resend").hidden = error instanceof UnusablePhoto || error instanceof Refusal;
      // After a refusal, sending again helps only under another name.
      if (error instanceof Refusal) form.querySelector(".place").addEventListener("input", () => (byId("resend").hidden = false), { once: true });
    }
  }

  shoot.addEventListener("click", () => open(true));
  byId("choose").addEventListener("click", () => open(false));
  byId("retake-this")?.addEventListener("click", () => {
    vine.value = vine.defaultValue;
    view.value = form.dataset.after;
    view.dispatchEvent(new Event("input"));
    open(true);
  });
  photo.addEventListener("change", submit);
  form.addEventListener("submit", submit);
}

// The heading follows the marks. It keeps its height, so that the photo does not move under the finger.
function showUnsavedCount(buds) {
  const result = byId("result");
  if (!result) return;
  const { view, otherBuds } = result.dataset;
  const atLeast = "incomplete" in result.dataset ? "at least " : "";
  result.style.height ||= `${result.getBoundingClientRect().height}px`;
  result.classList.add("unsaved");
  result.querySelector("h1").textContent = `${view}: ${inWords(buds)}, not saved`;
  if (otherBuds) result.querySelector("h2").lastChild.textContent = `: ${atLeast}${inWords(Number(otherBuds) + buds)} once saved`;
}

// Returns a function that saves the marks if they have been changed.
function markBuds(svg, form) {
  const [size, hiding, button] = ["size", "hiding", "save"].map(byId);
  let marks = JSON.parse(form.elements.marks.value); // each is x, y, diameter and whether the bud is hidden
  let newest = null; // the mark that the slider sizes
  let theirs = "theirs" in form.dataset;
  let unsaved = false;
  let saving = null;

  function add(tag, attributes) {
    const element = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    return element;
  }

  const photoPx = (screenPx) => (screenPx * svg.viewBox.baseVal.width) / svg.clientWidth;

  function draw() {
    const letterPx = photoPx(17);
    svg.replaceChildren();
    marks.forEach(([x, y, diameter, hidden], index) => {
      const off = diameter / 2 + 0.7 * letterPx;
      add("circle", { cx: x, cy: y, r: diameter / 2, class: hidden ? "hidden-bud" : "" });
      add("text", { x, y: y > 1.4 * off ? y - off : y + off, "font-size": letterPx }).textContent = index + 1;
    });
    svg.parentElement.classList.toggle("marks", theirs || unsaved);
    size.nextElementSibling.textContent = `${size.value} px`;
    byId("too-small").hidden = size.valueAsNumber >= SMALL_BUD_PX;
    button.textContent = marks.length ? `${unsaved || theirs ? "Save" : "Confirm"} ${inWords(marks.length)}` : "Save: no buds here";
    button.classList.toggle("primary", unsaved);
  }

  function hide(next) {
    hiding.setAttribute("aria-pressed", next);
    hiding.textContent = next ? "Tap where it is" : "Add a hidden bud";
  }

  function changed() {
    unsaved = underWay = true;
    showUnsavedCount(marks.length);
    dispatchEvent(new Event("marked"));
    draw();
  }

  function save() {
    form.elements.marks.value = JSON.stringify(marks);
    complain(form, null);
    saving ??= send(form, new FormData(form))
      .then((next) => ((unsaved = false), (theirs = true), next))
      .catch((error) => (complain(form, error), Promise.reject(error)))
      .finally(() => (saving = null));
    return saving;
  }

  // The page stays if the grower closes the camera without a photo, so it must show the count that was saved.
  // Marks that the rig refuses can be dropped, or the grower could never leave this page.
  async function saveChanges({ orDrop } = {}) {
    if (!unsaved) return;
    const next = await save().catch((error) => {
      if (!(orDrop && error instanceof Refusal && confirm(`${error.message} Go on without them?`))) throw error;
      unsaved = false;
    });
    if (!next) return;
    draw();
    await refresh().catch(() => {}); // the marks are saved, and the next page will show them
  }

  async function refresh() {
    const fresh = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
    if (!unsaved) byId("result")?.replaceWith(fresh.getElementById("result"));
    const versions = fresh.querySelectorAll("[name=version]");
    document.querySelectorAll("[name=version]").forEach((field, at) => (field.value = versions[at]?.value));
  }

  // A link or another form first saves the marks, and stays if that fails.
  async function saveThen(event, goOn) {
    if (!unsaved) return;
    event.preventDefault();
    event.stopPropagation();
    await saveChanges({ orDrop: true }).then(goOn, () => {});
  }

  // Saving first would change the very marks that are to be taken back.
  function dropThen(event) {
    unsaved &&= !confirm("Your last taps are not saved. Go on without them?");
    if (!unsaved) return;
    event.preventDefault();
    event.stopPropagation();
  }

  async function propose(source) {
    const words = byId("proposal");
    button.disabled = true;
    const found = await fetch(source).then((answer) => answer.json()).catch(() => ({ message: "The model gave no answer." }));
    button.disabled = false;
    if (unsaved) return;
    marks = found.marks ?? [];
    const advice = marks.length ? "These circles are the model's. Put them right, then confirm." : "Tap any buds that you see.";
    words.textContent = `${found.message || (marks.length ? "" : "The model found no bud.")} ${advice}`.trim();
    draw();
  }

  svg.addEventListener("click", (event) => {
    if (event.detail > 1 || saving) return; // the second half of a double tap would undo the first
    if (form.hidden) return; // one early tap must not stand in for the circles that are coming
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    const apart = (mark) => Math.hypot(mark[0] - x, mark[1] - y);
    const hidden = hiding.getAttribute("aria-pressed") === "true"; // it may lie behind a bud that is marked
    const [hit] = marks.filter((mark) => !hidden && apart(mark) <= Math.max(mark[2] / 2, photoPx(FINGER_PX))).sort((a, b) => apart(a) - apart(b));
    newest = hit ? null : [Math.round(x), Math.round(y), size.valueAsNumber, hidden];
    marks = hit ? marks.filter((mark) => mark !== hit) : [...marks, newest];
    if (button.disabled) byId("proposal").textContent = "You are marking this photo yourself.";
    button.disabled = false;
    hide(false);
    changed();
  });
  hiding.addEventListener("click", (event) => event.detail > 1 || hide(hiding.getAttribute("aria-pressed") !== "true"));
  size.addEventListener("input", () => {
    if (newest) newest[2] = size.valueAsNumber;
    (newest ? changed : draw)();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (!marks.length && !confirm("Does this photo really show no bud?")) return;
    button.disabled = true;
    save().then((next) => location.assign(next), () => (button.disabled = false));
  });
  document.addEventListener("submit", (event) => {
    const { target, submitter } = event;
    if ("takesBack" in target.dataset) dropThen(event);
    else if (target !== form && target.id !== "next-photo" && target.method === "post") saveThen(event, () => target.requestSubmit(submitter));
  });
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href]");
    if (link) saveThen(event, () => location.assign(link.href));
  });
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
  addEventListener("resize", draw);
  const image = svg.previousElementSibling;
  const showUnseen = () => ((byId("unseen").hidden = false), (svg.parentElement.hidden = form.hidden = true));
  image.addEventListener("error", showUnseen);
  draw();
  if (image.complete && !image.naturalWidth) showUnseen();
  else if (form.dataset.proposal) propose(form.dataset.proposal);
  return saveChanges;
}

addEventListener("input", ({ target }) => (underWay ||= target.type !== "range"));

const saveMarks = byId("marking") ? markBuds(byId("marking"), byId("marks")) : async () => {};
if (byId("move")) offerNames(byId("move"));
if (byId("next-photo")) takeNextPhoto(byId("next-photo"));
if (byId("add-photos")) sendOneByOne(byId("add-photos"));
if (byId("busy")) followWork(byId("busy"));
