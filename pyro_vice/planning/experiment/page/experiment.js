// The course of the experiment: consent, a list, its trials, saving, and the way back.
/* global initJsPsych, jatos, study, settings, element, button, paragraph, show, ask, insist,
   seconds, showProgress, preload, JudgmentPlugin, Session, nextCondition, download, save */
"use strict";

const JATOS_EVERY = 10; // trials
const NO_CONSENT = `This site has no consent text yet, so it is only for trying out.

Researcher: write yours in the settings file, and run pyro-vice experiment again.`;

// The researcher's own scripts may use these: jsPsych, and its trials around the judgments.
const jsPsych = window.initJsPsych && initJsPsych({ display_element: "stage" });
const before = [];
const after = [];

class MessagePlugin {
  static info = { name: "message", version: "1", parameters: { text: {} }, data: {} };

  async trial(_display, { text }) {
    await ask(text, settings.proceed);
  }
}

async function consents() {
  if (settings.consent === false) return true;
  if (!settings.consent.trim()) return (await ask(NO_CONSENT, settings.proceed)) === 0;
  return (await ask(settings.consent, settings.agree, settings.decline)) === 0;
}

const listNumbered = (text) => study.lists.find((list) => /^\s*\d+\s*$/.test(text) && list === Number(text));

function typedList() {
  return new Promise((resolve) => {
    const field = element("input", { inputMode: "numeric", ariaLabel: settings.which_list });
    const note = element("p", { className: "text", role: "alert", dir: "auto" });
    const form = element("form", { className: "actions" }, field, button(settings.proceed));
    form.onsubmit = (event) => {
      event.preventDefault();
      if (listNumbered(field.value) === undefined) note.textContent = settings.no_such_list;
      else resolve(Number(field.value));
    };
    show(paragraph(settings.which_list), form, note);
    field.focus();
  });
}

async function chooseList(address) {
  if ("list" in address) return listNumbered(address.list);
  if (settings.save !== "datapipe") return typedList();
  return study.lists[(await insist(nextCondition)) % study.lists.length];
}

// A script, since a page that was opened from a folder may not fetch.
function loadList(list) {
  return new Promise((resolve, reject) => {
    const src = `page/list-${list}-${study.key}.js`;
    const onload = () => resolve(study.loadedList), onerror = () => reject(new Error(src));
    document.head.append(element("script", { src, onload, onerror }));
  });
}

// The researcher's trials, unless they were done before a reload. Their responses become columns.
function ownTrials(session, name, timeline) {
  if (!timeline.length || session.state[name]) return [];
  let first;
  const on_timeline_start = () => (first = jsPsych.data.get().count());
  const on_timeline_finish = () => {
    const responses = jsPsych.data.get().values().slice(first).flatMap(({ response }, at) =>
      response?.constructor === Object ? Object.entries(response) : [[at + 1, response]]);
    const columns = responses.map(([key, value]) => [`${name}_${key}`, value ?? ""]);
    session.update({ [name]: true, asked: { ...session.state.asked, ...Object.fromEntries(columns) } });
  };
  return [{ timeline, on_timeline_start, on_timeline_finish }];
}

async function runTrials(session, { trials, files }) {
  const done = session.state.answers.length;
  const itemsOf = (trial) => study.item_columns.map((column) => trial[column]);
  await insist(() => preload(trials.slice(done).flatMap(itemsOf), new Map(files)));

  function on_finish({ answers, rt }) {
    const count = session.state.answers.length + 1;
    session.update({ answers: [...session.state.answers, { answers, rt }] });
    showProgress(count, trials.length);
    // So JATOS has most answers of those who leave. The last save is the one that must succeed.
    if (settings.save === "jatos" && count % JATOS_EVERY === 0 && count < trials.length) {
      jatos.submitResultData(session.csv(trials)).catch(console.error);
    }
  }

  const judgments = trials.flatMap((trial, at) => {
    if (at < done) return [];
    const isBreak = at > done && at % settings.break_every === 0;
    const text = at === 0 ? settings.instructions : isBreak ? settings.pause : "";
    const judgment = { type: JudgmentPlugin, items: itemsOf(trial), on_finish };
    return text.trim() ? [{ type: MessagePlugin, text }, judgment] : [judgment];
  });
  showProgress(done, trials.length);
  document.getElementById("stage").replaceChildren();
  const timeline = [...ownTrials(session, "before", before), ...judgments, ...ownTrials(session, "after", after)];
  if (timeline.length) await jsPsych.run(timeline);
  session.update({ isFinished: true });
}

function returnAddress(session) {
  return settings.return_to.replace(/\{(.+?)\}/g, (_, name) => encodeURIComponent(session.parameters[name]));
}

function leave(session) {
  const address = returnAddress(session);
  if (settings.save !== "jatos") location.assign(address);
  else if (address) jatos.endStudyAndRedirect(address);
  else jatos.endStudy();
}

async function sayFarewell(session, text) {
  if (settings.return_to || settings.save === "jatos") {
    await Promise.race([seconds(settings.return_seconds), ask(settings.farewell, settings.proceed)]);
    show(paragraph(settings.farewell));
    leave(session);
  } else if (settings.save === "download") {
    const message = `${settings.farewell}\n\n${settings.downloaded}`;
    for (;;) {
      await ask(message, settings.download);
      download(session, text);
    }
  } else {
    show(paragraph(settings.farewell));
  }
}

// Without an id in the address, the next person at this computer must not continue another's list.
async function isSamePerson(session) {
  const { isFinished, isSaved, answers, list } = session.state;
  if (session.person && isFinished) return true;
  const labels = [settings.proceed, ...(session.person ? [] : [settings.new_person])];
  if ((await ask(settings.welcome_back, ...labels)) === 0) return true;
  if (answers.length && !isSaved) download(session, session.csv((await insist(() => loadList(list))).trials));
  return false;
}

// Two tabs would overwrite each other's answers, so the one that was not used steps back.
function yieldToOtherTabs(session) {
  addEventListener("storage", ({ key }) => {
    if (key !== session.key) return;
    const again = button(settings.proceed, () => location.reload());
    document.body.replaceChildren(element("main", { className: "screen" }, paragraph(settings.welcome_back), again));
  });
}

async function run(address) {
  const session = new Session(address);
  const needed = [...settings.return_to.matchAll(/\{(.+?)\}/g)];
  if (needed.some(([, name]) => !session.parameters[name])) return ask(settings.bad_link);
  if ("list" in address && listNumbered(address.list) === undefined) return ask(settings.no_such_list);
  yieldToOtherTabs(session);
  if (!session.state || !(await isSamePerson(session))) {
    if (!(await consents())) return ask(settings.declined);
    session.begin(await chooseList(address));
  }
  const list = await insist(() => loadList(session.state.list));
  if (!session.state.isFinished) await runTrials(session, list);
  const text = session.csv(list.trials);
  if (!session.state.isSaved) await save(session, text);
  session.update({ isSaved: true });
  await sayFarewell(session, text);
}

document.documentElement.lang = settings.language;
addEventListener("DOMContentLoaded", async () => {
  const absent = !jsPsych ? "jsPsych" : settings.save === "jatos" && !window.jatos ? "jatos.js" : "";
  if (absent) {
    await ask(`${settings.not_loaded}\n\n(${absent})`, settings.retry);
    location.reload();
  } else if (settings.save === "jatos") {
    jatos.onLoad(() => run(jatos.urlQueryParameters));
  } else {
    run(Object.fromEntries(new URLSearchParams(location.search)));
  }
});
