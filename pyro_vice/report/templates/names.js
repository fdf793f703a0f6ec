/* global byId, data, element, nameFields, nameOf, showItem, shownRow */
// Every name carries the time at which it was typed. The newest wins, whether it is the run's, this
// tab's or another tab's; the saved file has the times, so that the run can go by them too.
const latest = nameFields.map((field, column) => ({ name: field.defaultValue, typed: data.typed[column] }));
const keyOf = (column) => `pyro-vice ${data.key} ${column}`;
let unsaved = false;

function shareNames() {
  nameFields.forEach((field, column) => {
    try {
      const kept = JSON.parse(localStorage.getItem(keyOf(column))) ?? { typed: "" };
      if (kept.typed > latest[column].typed) latest[column] = kept;
      else if (kept.typed < latest[column].typed) localStorage.setItem(keyOf(column), JSON.stringify(latest[column]));
    } catch { /* The browser stores nothing; `report --names` still adds a file's names to the run's. */ }
    if (field.value !== latest[column].name) field.value = latest[column].name;
    field.parentNode.dataset.text = field.value; // which gives the field its height
  });
  if (!byId("result").hidden) showItem(shownRow);
}

// An apostrophe keeps a spreadsheet from running the text as a formula; pyro-vice removes it.
const cell = (text) => `"${text.replace(/^(?='*[=+\-@\t\r])/, "'").replaceAll('"', '""')}"`;

function saveNames() {
  shareNames();
  const names = data.dimensions.map((_, column) => nameOf(column));
  const repeated = names.find((name, column) => names.indexOf(name) !== column);
  if (repeated !== undefined) {
    byId("saved").textContent = `Not saved: two dimensions are called “${repeated}”.`;
    return;
  }
  // An empty cell leaves the run's name as it is, so a name that was cleared is saved as the label.
  const rows = latest.map(({ name, typed }, column) =>
    `${[data.dimensions[column], name || typed ? names[column] : "", typed, data.key].map(cell).join(",")}\n`);
  const link = element("a");
  link.href = URL.createObjectURL(new Blob(["dimension,name,typed,run\n", ...rows], { type: "text/csv" }));
  link.download = "dimension_names.csv";
  link.click();
  unsaved = false;
  byId("saved").textContent = "Saved to your downloads. To add the names to the run: pyro-vice report RUN --names FILE";
}

nameFields.forEach((field, column) => {
  field.addEventListener("input", () => {
    // Later than the name that it replaces, even if that came from a computer whose clock is ahead.
    const time = Math.max(Date.now(), (Date.parse(latest[column].typed) || 0) + 1);
    latest[column] = { name: field.value.replace(/[\r\n]+/g, " "), typed: new Date(time).toISOString() };
    unsaved = true;
    byId("saved").textContent = "";
    shareNames();
  });
  field.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    saveNames();
  });
});
byId("save").addEventListener("click", saveNames);
addEventListener("storage", shareNames);
addEventListener("focus", shareNames);
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

shareNames();
if (nameFields.some((field) => field.value.trim() !== field.defaultValue)) {
  byId("saved").textContent = "Names typed earlier in this browser are filled in, but the run lacks them. Save names keeps them all.";
}
