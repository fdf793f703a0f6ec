// One person's way through one list. The browser stores it after every answer.
/* global study, settings */
/* exported Session */
"use strict";

// An apostrophe keeps a spreadsheet from running the text as a formula; pyro-vice removes it.
const csvCell = (value) => `"${String(value).replace(/^(?='*[=+\-@\t\r])/, "'").replaceAll('"', '""')}"`;

class Session {
  constructor(address) {
    const names = [...settings.id_parameters, ...settings.other_parameters];
    // A placeholder that the recruiter did not fill in would make all people one.
    const given = (name) => (/%.*%/.test(address[name]) ? "" : (address[name] ?? ""));
    this.parameters = Object.fromEntries(names.map((name) => [name, given(name)]));
    this.person = settings.id_parameters.map(given).find(Boolean) ?? "";
    this.key = JSON.stringify(["pyro-vice", study.key, this.person, address.list ?? ""]);
    try {
      this.state = JSON.parse(localStorage.getItem(this.key));
    } catch {
      this.state = null;
    }
  }

  begin(list) {
    const random = [...crypto.getRandomValues(new Uint8Array(10))].map((byte) => (byte % 36).toString(36));
    this.state = {};
    this.update({ name: `list${list}-${random.join("")}`, list, answers: [], asked: {}, posts: 0 });
  }

  update(changes) {
    Object.assign(this.state, changes);
    try {
      localStorage.setItem(this.key, JSON.stringify(this.state));
    } catch {
      // This browser stores nothing, so it asks before the answers would be lost.
      window.onbeforeunload = (event) => void (this.state.isSaved || event.preventDefault());
    }
  }

  // The answers so far, with a row a trial. `trials` are the rows of this person's list.
  csv(trials) {
    const { name, list, answers, asked } = this.state;
    const rows = answers.map((given, at) => ({
      participant: this.person || name,
      ...trials[at],
      ...Object.fromEntries(study.answer_columns.map((column, pick) => [column, given.answers[pick]])),
      ...(study.task === "similarity" && { scale_points: settings.scale_points }),
      rt: given.rt,
      trial_type: "judgment", // as in all jsPsych data, so DataPipe's validation may ask for it
      session: name,
      list,
      list_length: trials.length,
      site_lists: study.list_ranges,
      ...this.parameters,
      ...asked,
    }));
    const lines = [Object.keys(rows[0]), ...rows.map(Object.values)];
    return lines.map((cells) => `${cells.map(csvCell).join(",")}\n`).join("");
  }
}
