// Marking bunches, and the ball or a known distance. Coordinates are pixels of the upright photo, as in the configuration.
"use strict";

const byId = (id) => document.getElementById(id);

const numberIn = (text) => parseFloat(text.replace(",", "."));
const LOOK_EVERY_MS = 2000;

if (byId("watched")) watchFolder(byId("watched").dataset);

async function watchFolder({ source, shown, unreadable }) {
  const newest = document.hidden ? null : await fetch(source).then((answer) => answer.json()).catch(() => null);
  const busy = byId("marking")?.classList.contains("marking") || document.activeElement.matches("input");
  if (newest && (newest.time !== shown || newest.unreadable !== unreadable) && !busy) location.reload();
  else setTimeout(watchFolder, LOOK_EVERY_MS, { source, shown, unreadable });
}

if (byId("marks")) startMarking(byId("marks"), document.querySelector("#marking svg"));

function startMarking(form, svg) {
  // Marks that are not saved yet outlast test shots and reloads, with the version that they were drawn over.
  const saved = JSON.parse(form.querySelector("script").textContent);
  const draftKey = `marks of ${saved.name}`;
  const draft = JSON.parse(sessionStorage.getItem(draftKey));
  const marked = String(saved.reference?.ball_at);
  const view = draft?.view ?? saved;
  const asJson = { "Content-Type": "application/json" };
  let version = draft?.version ?? form.dataset.version;
  let judging = 0;
  const { width, height } = svg.viewBox.baseVal;
  const unit = Math.max(width, height) / 35;
  const tools = [...form.querySelectorAll("[data-hint]")];
  let tool = null; // "bunch", "ball" or "ruler"
  let redrawn = null; // the bunch that the next box replaces
  let corner = null;
  let ends = []; // of the known distance
  const apart = () => Math.hypot(ends[0][0] - ends[1][0], ends[0][1] - ends[1][1]);

  function choose(name, bunch = null) {
    [tool, redrawn, corner] = [name, bunch, null];
    if (ends.length < 2) ends = [];
    byId("marking").classList.toggle("marking", tool !== null);
    tools.forEach((button) => button.setAttribute("aria-pressed", button.dataset.tool === tool));
    byId("hint").textContent = tools.find((button) => button.dataset.tool === tool)?.dataset.hint
      ?? (view.bunches.length ? "" : "Without marks, the whole photo counts as one bunch.");
    if (tool) svg.scrollIntoView({ block: "nearest" });
    draw();
  }

  function draw(unfinished) {
    const layer = svg.querySelector(".marks");
    const add = (tag, attributes, text = "") => {
      const shape = layer.appendChild(document.createElementNS(svg.namespaceURI, tag));
      Object.entries(attributes).forEach(([name, value]) => shape.setAttribute(name, value));
      shape.textContent = text;
    };
    layer.replaceChildren();
    for (const { name, region: [left, top, right, bottom] } of unfinished ? [...view.bunches, unfinished] : view.bunches) {
      add("rect", { x: left, y: top, width: right - left, height: bottom - top });
      add("text", { x: (left + right) / 2, y: top + unit, "font-size": unit * 1.2 }, name);
    }
    const [cx, cy] = view.reference?.ball_at ?? [];
    if (cx !== undefined) add("circle", { cx, cy, r: unit / 2 });
    for (const [x, y] of ends) add("circle", { cx: x, cy: y, r: unit / 6 });
    if (ends.length === 2) add("line", { x1: ends[0][0], y1: ends[0][1], x2: ends[1][0], y2: ends[1][1] });
  }

  function list() {
    const row = (template, value, pixels, edit, remove) => {
      const added = byId("marked").appendChild(byId(template).content.firstElementChild.cloneNode(true));
      const input = added.querySelector("input");
      input.value = value ?? "";
      input.oninput = () => { edit(input.value); keepDraft(); };
      added.querySelector("details").hidden = !pixels;
      added.querySelectorAll("[data-pixel]").forEach((field, at) => {
        Object.assign(field, { value: pixels?.[at] ?? 0, oninput: () => { pixels[at] = field.valueAsNumber || 0; keepDraft(); } });
      });
      added.querySelector("[data-remove]").onclick = () => { remove(); changed(); };
      return added;
    };
    byId("marked").replaceChildren();
    for (const bunch of view.bunches) {
      row("bunch", bunch.name, bunch.region, (text) => (bunch.name = text), () => view.bunches.splice(view.bunches.indexOf(bunch), 1))
        .querySelector("[data-tool]").onclick = () => choose("bunch", bunch);
    }
    if (view.reference?.ball_mm || view.reference?.ball_at) {
      const read = (text) => (view.reference.ball_mm = numberIn(text));
      row("ball", view.reference.ball_mm, view.reference.ball_at, read, () => (view.reference = null));
    }
    if (view.reference && !(view.reference.ball_mm || view.reference.ball_at || view.reference.marker_mm)) {
      const px = ends.length === 2 ? apart() : 1;
      const enter = (text) => (view.reference.mm_per_px = Number((numberIn(text) / px).toPrecision(5)));
      const known = view.reference.mm_per_px ? Number((view.reference.mm_per_px * px).toPrecision(5)) : "";
      // A tap lands within about two pixels of the screen.
      const doubt = (200 * width) / svg.clientWidth / px;
      row("ruler", known, null, enter, () => ([view.reference, ends] = [null, []])).querySelector("span").textContent = ends.length === 2
        ? `The distance in mm (${px.toFixed(0)} px, good to about ${doubt.toFixed(doubt < 2 ? 1 : 0)} %)`
        : "Millimetres a pixel";
    }
    choose(null);
  }

  function keepDraft() {
    sessionStorage.setItem(draftKey, JSON.stringify({ view, version }));
    byId("unsaved").hidden = false;
    askWhichBall();
    draw();
    clearTimeout(judging);
    judging = setTimeout(judge, 300);
  }

  // A ball that was only tapped again may be the same one, so then the question may stay unanswered.
  function askWhichBall() {
    const question = byId("which-ball");
    if (!question) return;
    const { ball_mm, ball_at } = view.reference ?? {};
    const resized = ball_mm !== Number(question.dataset.mm);
    const touched = resized || String(ball_at) !== marked;
    question.hidden = question.disabled = !(ball_mm && touched);
    form.elements.reference[0].required = resized;
    byId("put-up").hidden = form.elements.reference.value !== "new";
    question.onchange = askWhichBall;
  }

  async function judge() {
    const asked = judging;
    const { ball_mm, marker_mm, mm_per_px } = view.reference ?? {};
    const complete = ball_mm || marker_mm || mm_per_px ? view : { ...view, reference: null };
    const parts = await askRig(form.dataset.judge, JSON.stringify(complete), asJson);
    for (const id of ["verdict", "checks"]) {
      if (asked !== judging) return;
      if (parts[id]) byId(id).outerHTML = parts[id];
      else byId(id).classList.add("outdated");
    }
  }

  function changed() {
    list();
    keepDraft();
  }

  // A keyboard cannot drag, so it gets a mark in the middle, and that mark's numbers.
  function markByKeyboard(name) {
    const [x, y] = [Math.round(width / 2), Math.round(height / 2)];
    if (name === "ball") view.reference = { ball_mm: view.reference?.ball_mm, ball_at: view.reference?.ball_at ?? [x, y] };
    else if (name === "ruler") [view.reference, ends] = [{ mm_per_px: view.reference?.mm_per_px ?? NaN }, []];
    else view.bunches.push({ name: freeName(), region: [x / 2, y / 2, 1.5 * x, 1.5 * y].map(Math.round) });
    changed();
    const added = name === "bunch" ? byId("marked").children[view.bunches.length - 1] : byId("marked").lastElementChild;
    added.querySelector("details").open = true;
    added.querySelector("input").focus();
  }

  function place(event, round = Math.round) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    return [round(Math.min(Math.max(x, 0), width)), round(Math.min(Math.max(y, 0), height))];
  }

  function box(event) {
    const [x, y] = place(event);
    return [Math.min(x, corner[0]), Math.min(y, corner[1]), Math.max(x, corner[0]), Math.max(y, corner[1])];
  }

  // The first bunch takes the camera's name, under which its curve has been kept so far.
  function freeName(number = 1) {
    const name = number === 1 ? view.name : `${view.name}-${number}`;
    return view.bunches.some((bunch) => bunch.name === name) ? freeName(number + 1) : name;
  }

  for (const button of tools) {
    const name = button.dataset.tool;
    button.onclick = ({ detail }) => (detail ? choose(tool === name ? null : name) : markByKeyboard(name));
  }
  svg.onpointerdown = (event) => {
    if (!tool) return;
    corner = place(event);
    svg.setPointerCapture(event.pointerId);
  };
  svg.onpointermove = (event) => {
    if (corner && tool === "bunch") draw({ name: "", region: box(event) });
  };
  svg.onpointercancel = () => choose(tool, redrawn);
  svg.onpointerup = (event) => {
    if (!corner) return;
    const region = box(event);
    if (tool === "ruler") {
      ends = [...(ends.length === 1 ? ends : []), place(event, Number)];
      if (ends.length === 2 && apart() < unit / 4) ends.pop(); // a double tap
      corner = null;
      if (ends.length < 2) return draw();
      view.reference = { mm_per_px: NaN };
    } else if (tool === "ball") [view.reference, ends] = [{ ball_mm: view.reference?.ball_mm, ball_at: place(event) }, []];
    else if (Math.min(region[2] - region[0], region[3] - region[1]) < unit / 2) return choose(tool, redrawn);
    else if (redrawn) redrawn.region = region;
    else view.bunches.push({ name: freeName(), region });
    changed();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    const answers = new URLSearchParams([...new FormData(form), ["version", version]]);
    const answer = await askRig(`${form.action}?${answers}`, JSON.stringify(view), asJson);
    if (!answer.error) return byId("discard").onclick();
    if (answer.version) [version, byId("save").textContent] = [answer.version, "Replace theirs with mine"];
    setTimeout(() => (form.ariaBusy = null), answer.version ? 1000 : 0); // the second half of a double tap must not replace them
    showRefusal(form, answer.error);
  };
  byId("discard").onclick = () => {
    sessionStorage.removeItem(draftKey);
    location.reload();
  };
  (draft ? changed : list)();
}
