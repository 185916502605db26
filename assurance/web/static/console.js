// Keyboard shortcuts. Every page works without this file: a key only presses what is on the page.
"use strict";

const address = new URL(location);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

const switchedOn = document.getElementById("shortcuts");
if (switchedOn) {
  switchedOn.checked = localStorage.shortcuts !== "off";
  switchedOn.addEventListener("change", () => (localStorage.shortcuts = switchedOn.checked ? "on" : "off"));
}

for (const summary of document.querySelectorAll(".choice > summary")) {
  summary.addEventListener("click", (event) => {
    // At once, and not on `toggle`, or a quick typist's next keys would be taken for shortcuts.
    event.preventDefault();
    const choice = summary.parentElement;
    choice.open = !choice.open;
    const field = choice.querySelector("textarea, input:not([type=hidden])");
    if (choice.open) field.focus();
    if (choice.open && field.tagName === "INPUT") field.select();
  });
}

for (const source of document.querySelectorAll(".text.source")) {
  const mark = source.querySelector("mark");
  if (mark) source.scrollTop = mark.offsetTop - source.clientHeight / 2;
}

// A second press must not send a second verdict, whose refusal would hide the first one's outcome.
let sent = false;
addEventListener("pageshow", () => (sent = false));
addEventListener("submit", (event) => {
  if (event.target.method !== "post" || event.target.enctype.startsWith("multipart")) return;
  if (sent) event.preventDefault();
  sent = true;
  setTimeout(() => (sent = false), 5000);
});

function move(step) {
  const rows = [...document.querySelectorAll("[data-row]")];
  rows[Math.max(0, Math.min(rows.length - 1, rows.indexOf(document.activeElement) + step))]?.focus();
}

addEventListener("keydown", (event) => {
  // While Chinese is being composed, Enter and Escape belong to the input method.
  if (event.isComposing) return;
  const field = event.target.closest("input:not([type=checkbox]), textarea, select");
  if (event.key === "Escape") {
    const open = document.querySelector(".choice[open]");
    if (open) open.open = false;
    open ? open.querySelector("summary").focus() : field?.blur();
  } else if (field) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) field.form?.requestSubmit();
  } else if (switchedOn?.checked && !(event.ctrlKey || event.metaKey || event.altKey)) {
    if (event.key === "j" || event.key === "k") return move(event.key === "j" ? 1 : -1);
    const target = [...document.querySelectorAll("[data-key]")].findLast((one) => one.dataset.key === event.key);
    if (!target || event.repeat) return;
    event.preventDefault();
    target.matches("input") ? target.select() : target.click();
  }
});
