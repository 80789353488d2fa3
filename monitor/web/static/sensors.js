// Adds topics to the list while the rig listens, and withdraws an outcome once the choices behind it have changed.
"use strict";

{
  const ASK_EVERY_MS = 2000;

  // New topics go to the end, so that nothing moves under a finger.
  const addTopics = async () => {
    const text = await fetch(location.href).then((answer) => answer.text(), () => "");
    const fresh = new DOMParser().parseFromString(text, "text/html");
    const [list, status] = [document.getElementById("heard"), fresh.getElementById("search")];
    const shown = new Set([...list.children].map((card) => card.dataset.topic));
    list.append(...[...fresh.querySelectorAll("[data-topic]")].filter((card) => !shown.has(card.dataset.topic)));
    if (status) document.getElementById("search").textContent = status.textContent;
    if (!status || "listening" in status.dataset) setTimeout(addTopics, ASK_EVERY_MS);
  };
  if (document.querySelector("[data-listening]")) setTimeout(addTopics, ASK_EVERY_MS);

  document.querySelector("[data-preview]")?.addEventListener("change", () => {
    const save = document.querySelector("form#outcome button");
    if (save) Object.assign(save, { disabled: true, textContent: "The choices have changed" });
  });
}
