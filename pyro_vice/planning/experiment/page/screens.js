// Screens of text. Names and texts only ever enter the page as text.
/* global study */
/* exported settings, seconds, element, button, paragraph, show, ask, insist, showProgress */
"use strict";

const settings = study.settings;
const seconds = (number) => new Promise((resolve) => setTimeout(resolve, 1000 * number));

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const button = (label, onclick) => element("button", { className: "action", onclick }, label);
const paragraph = (text) => element("p", { className: "text", dir: "auto" }, text.trim());

function show(...parts) {
  const stage = document.getElementById("jspsych-content") ?? document.getElementById("stage");
  stage.replaceChildren(element("div", { className: "screen" }, ...parts));
  scrollTo(0, 0);
}

// Gives the position of the button that was pressed. Enter presses a lone button.
function ask(text, ...labels) {
  return new Promise((resolve) => {
    const buttons = labels.map((label, position) => button(label, () => resolve(position)));
    show(paragraph(text), element("div", { className: "actions" }, ...buttons));
    if (buttons.length === 1) buttons[0].focus({ preventScroll: true });
  });
}

// The study cannot go on without what `load` gives, so a failure is shown until it is mended.
async function insist(load) {
  for (;;) {
    show(paragraph(settings.loading));
    try {
      return await load();
    } catch (error) {
      console.error(error);
      await ask(`${settings.not_loaded}\n\n(${error.message})`, settings.retry);
    }
  }
}

function showProgress(value, max) {
  const properties = { max, value, hidden: false, ariaLabel: settings.progress };
  Object.assign(document.getElementById("progress"), properties);
}

addEventListener("keydown", (event) => {
  // A key that is held down must not answer the next screens too.
  if (event.repeat && event.key === "Enter") event.preventDefault();
  if (event.repeat || event.ctrlKey || event.altKey || event.metaKey) return;
  // By the key's place, since some layouts need Shift for digits.
  const digit = /^(?:Digit|Numpad)([1-9])$/.exec(event.code)?.[1];
  if (digit) document.querySelectorAll(".option")[digit - 1]?.click();
});
