"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent); // weights in hundredths
const nameFields = [...document.querySelectorAll(".name")];
const embedding = data.values.map((row) => row.map((value) => value / 100));
const norms = embedding.map((row) => Math.hypot(...row));
let shownRow = null;
let unsaved = false;

// Labels only ever enter the page as text.
function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function picture(row, holder = element("span", "picture")) {
  if (!(row in data.pictures)) return [];
  holder.style.backgroundImage = `url(${data.pictures[row]})`;
  return [holder];
}

function itemButton(row) {
  const button = element("button", "item");
  button.dataset.row = row;
  button.append(...picture(row), element("bdi", "", data.items[row]));
  return button;
}

function barRow(label, value, reach, interval) {
  const row = element("li"), track = element("span", "track"), bar = element("i");
  const share = (x) => `${(100 * x) / reach}%`;
  bar.style.width = share(value);
  track.append(bar);
  if (interval && interval[1] > interval[0]) {
    const whisker = element("b");
    Object.assign(whisker.style, { left: share(interval[0]), width: share(interval[1] - interval[0]) });
    track.title = `90% interval ${interval[0].toFixed(2)} to ${interval[1].toFixed(2)}`;
    track.append(whisker);
  }
  row.append(label, track, element("span", "value", value.toFixed(2)));
  return row;
}

// A continuum or a circle has a track of its own, from end to end.
function placeRow(column, value, [low, high]) {
  const isCircle = data.kinds[column] === "circle";
  const span = isCircle ? 360 : embedding.reduce((most, own) => Math.max(most, own[column]), 0.01);
  const row = barRow(labelOf(column), value, span, [Math.max(low, 0), Math.min(high, span)]);
  row.className = "place";
  row.lastChild.textContent = isCircle ? `${Math.round(value)}°` : value.toFixed(2);
  return row;
}

const nameOf = (column) => nameFields[column].value.trim() || data.dimensions[column];

// A continuum is known by its ends, and an unnamed feature by its top item.
function labelOf(column) {
  const label = element("span", "item", nameOf(column)), field = nameFields[column];
  const shown = [...field.closest(".card").querySelectorAll(".item bdi")].map((item) => item.textContent);
  if (data.kinds[column] === "continuum") label.append(element("small", "", `${shown[0]} to ${shown.at(-1)}`));
  else if (data.kinds[column] === "feature" && !field.value.trim()) label.append(element("small", "", shown[0]));
  return label;
}

function showItem(row) {
  shownRow = row;
  const own = embedding[row], isFeature = (column) => data.kinds[column] === "feature";
  const interval = (column) => [data.lower[row][column] / 100, data.upper[row][column] / 100];
  const features = [...own.keys()].filter(isFeature).sort((a, b) => own[b] - own[a]);
  const reach = Math.max(0.01, ...features.map((column) => interval(column)[1]));
  const values = embedding.map((other, index) => data.places
    ? Math.hypot(...data.places[index].map((value, axis) => value - data.places[row][axis]))
    : other.reduce((sum, value, column) => sum + value * own[column], 0) / (norms[index] * norms[row] || 1));
  const nearest = [...values.keys()].filter((index) => index !== row)
    .sort((a, b) => (values[b] - values[a]) * (data.places ? -1 : 1)).slice(0, 10);
  const longest = data.places ? values[nearest.at(-1)] || 1 : 1;
  byId("found").replaceChildren(...picture(row), element("bdi", "", data.items[row]));
  byId("profile").replaceChildren(
    ...[...own.keys()].filter((column) => !isFeature(column)).map((column) => placeRow(column, own[column], interval(column))),
    ...features.map((column) => barRow(labelOf(column), own[column], reach, interval(column))));
  byId("neighbours").replaceChildren(...nearest.map((index) => barRow(itemButton(index), values[index], longest)));
  byId("result").hidden = false;
}

const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").replaceAll("_", " ").toLowerCase();
const foldedItems = data.items.map(folded);

byId("search").addEventListener("input", (event) => {
  const query = folded(event.target.value.trim());
  const rank = (row) => foldedItems[row].indexOf(query) * 1000 + foldedItems[row].length;
  const rows = query ? [...foldedItems.keys()].filter((row) => foldedItems[row].includes(query)) : [];
  rows.sort((a, b) => rank(a) - rank(b));
  const choices = rows.slice(0, 8).map((row) => {
    const button = element("button", "", data.items[row]);
    button.dataset.row = row;
    return button;
  });
  byId("matches").replaceChildren(...(query && !rows.length ? ["No item matches."] : choices));
  if (rows.length) showItem(rows[0]);
  else byId("result").hidden = true;
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-row]");
  if (!button) return;
  showItem(Number(button.dataset.row));
  byId("found").focus({ preventScroll: true });
  byId("find").scrollIntoView();
});

for (const holder of document.querySelectorAll("[data-picture]")) picture(holder.dataset.picture, holder);

// The browser remembers what was typed, so that a later sitting starts from the earlier one's names.
// Each is kept with the run's name at the time, and gives way once the run has another.
function withStore(use) {
  try {
    nameFields.forEach((field, column) => use(field, `pyro-vice ${data.key} ${column}`, localStorage));
  } catch { /* The browser stores nothing; `report --names` still adds a file's names to the run's. */ }
}

function restoreNames() {
  withStore((field, key, store) => {
    const kept = JSON.parse(store.getItem(key));
    if (kept?.before === field.defaultValue) field.value = kept.name;
    else if (field.defaultValue) store.removeItem(key);
  });
}

restoreNames();
addEventListener("focus", restoreNames); // from another tab
if (nameFields.some((field) => field.value !== field.defaultValue)) {
  byId("saved").textContent = "Names typed earlier in this browser are filled in. Save names keeps them all.";
}

for (const field of nameFields) {
  field.addEventListener("input", () => {
    unsaved = true;
    withStore((other, key, store) => other === field &&
      store.setItem(key, JSON.stringify({ name: field.value, before: field.defaultValue })));
    if (!byId("result").hidden) showItem(shownRow);
  });
}
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

// An apostrophe keeps a spreadsheet from running the text as a formula; pyro-vice removes it.
const cell = (text) => `"${text.replace(/^(?='*[=+\-@\t\r])/, "'").replaceAll('"', '""')}"`;

byId("save").addEventListener("click", () => {
  restoreNames();
  const names = data.dimensions.map((_, column) => nameOf(column));
  const repeated = names.find((name, column) => names.indexOf(name) !== column);
  if (repeated !== undefined) {
    byId("saved").textContent = `Not saved: two dimensions are called “${repeated}”.`;
    return;
  }
  // An empty cell leaves the run's name as it is, so a name that was cleared is saved as the label.
  const rows = nameFields.map(({ value, defaultValue }, column) =>
    `${cell(data.dimensions[column])},${cell(value.trim() || defaultValue ? names[column] : "")}\n`);
  const link = element("a");
  link.href = URL.createObjectURL(new Blob(["dimension,name\n", ...rows], { type: "text/csv" }));
  link.download = "dimension_names.csv";
  link.click();
  unsaved = false;
  byId("saved").textContent = "Saved to your downloads. To add the names to the run: pyro-vice report RUN --names FILE";
});
