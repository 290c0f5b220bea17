// Small behaviours that the theme lacks.
"use strict";

// Copying works by selecting a hidden field, which takes the focus from the button.
document.addEventListener("click", (event) => {
  event.composedPath().find((node) => node.matches?.("button.copybtn"))?.focus();
});

// On a phone the menus are dialogs. A link within the same page would leave them open.
document.addEventListener("click", (event) => {
  event.target.closest?.("dialog a[href]")?.closest("dialog").close();
}, { capture: true });

// A report that an example wrote is shown at its full height.
for (const frame of document.querySelectorAll(".example-results iframe")) {
  const fit = () => {
    const report = frame.contentDocument?.documentElement;
    if (report) frame.style.height = `${report.offsetHeight + 4}px`;
  };
  frame.addEventListener("load", fit);
  window.addEventListener("resize", fit);
  if (frame.contentDocument?.URL === frame.src) fit();
}

document.getElementById("gallery-filter")?.addEventListener("input", (event) => {
  const wanted = event.target.value.toLowerCase().split(/\s+/);
  const entries = [...document.querySelectorAll(".gallery-group li")];
  for (const entry of entries) {
    const words = `${entry.textContent.toLowerCase()} ${entry.dataset.words}`;
    entry.hidden = !wanted.every((word) => words.includes(word));
  }
  for (const group of document.querySelectorAll(".gallery-group")) {
    group.hidden = !group.querySelector("li:not([hidden])");
    document.querySelector(`.gallery-contents a[href="#${group.id}"]`).parentNode.hidden = group.hidden;
  }
  const shown = entries.filter((entry) => !entry.hidden).length;
  document.querySelector(".gallery-filter p").textContent = `${shown} of ${entries.length} examples`;
});
