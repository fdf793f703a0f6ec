"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent); // weights in hundredths
const nameFields = [...document.querySelectorAll(".name")];
const embedding = data.loc.map((row) => row.map((value) => Math.max(value, 0) / 100));
const norms = embedding.map((row) => Math.hypot(...row));
const Z_90 = 1.645;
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

const nameOf = (column) => nameFields[column].value.trim() || data.dimensions[column];

// An unnamed dimension is known by its top item.
function labelOf(column) {
  const label = element("span", "item", nameOf(column)), field = nameFields[column];
  if (!field.value.trim()) label.append(element("small", "", field.closest(".card").querySelector("bdi").textContent));
  return label;
}

function showItem(row) {
  shownRow = row;
  const own = embedding[row];
  const intervals = data.loc[row].map((loc, column) =>
    [-Z_90, Z_90].map((z) => Math.max(loc + z * data.scale[row][column], 0) / 100));
  const reach = Math.max(0.01, ...intervals.map((ends) => ends[1]));
  const columns = [...own.keys()].sort((a, b) => own[b] - own[a]);
  const cosines = embedding.map((other, index) =>
    other.reduce((sum, value, column) => sum + value * own[column], 0) / (norms[index] * norms[row] || 1));
  const nearest = [...cosines.keys()].filter((index) => index !== row)
    .sort((a, b) => cosines[b] - cosines[a]).slice(0, 10);
  byId("found").replaceChildren(...picture(row), element("bdi", "", data.items[row]));
  byId("profile").replaceChildren(...columns.map((column) =>
    barRow(labelOf(column), own[column], reach, intervals[column])));
  byId("neighbours").replaceChildren(...nearest.map((index) => barRow(itemButton(index), cosines[index], 1)));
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

for (const field of nameFields) {
  field.addEventListener("input", () => {
    unsaved = true;
    if (!byId("result").hidden) showItem(shownRow);
  });
}
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

// An apostrophe keeps a spreadsheet from running the text as a formula; pyro-vice removes it.
const cell = (text) => `"${text.replace(/^(?='*[=+\-@\t\r])/, "'").replaceAll('"', '""')}"`;

byId("save").addEventListener("click", () => {
  const names = data.dimensions.map((_, column) => nameOf(column));
  const repeated = names.find((name, column) => names.indexOf(name) !== column);
  if (repeated !== undefined) {
    byId("saved").textContent = `Not saved: two dimensions are called “${repeated}”.`;
    return;
  }
  const rows = data.dimensions.map((key, column) => `${cell(key)},${cell(nameFields[column].value.trim())}\n`);
  const link = element("a");
  link.href = URL.createObjectURL(new Blob(["dimension,name\n", ...rows], { type: "text/csv" }));
  link.download = "dimension_names.csv";
  link.click();
  unsaved = false;
  byId("saved").textContent = "Saved dimension_names.csv to your downloads. Move it into the run's folder.";
});
