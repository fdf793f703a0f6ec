"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent); // weights in hundredths
const nameFields = [...document.querySelectorAll(".name textarea")];
const embedding = data.values.map((row) => row.map((value) => value / 100));
const norms = embedding.map((row) => Math.hypot(...row));
let shownRow = null;

// Labels only ever enter the page as text.
function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function play(row) {
  const player = byId("player"), video = player.querySelector("video");
  [player.className, video.src] = [`screen ${data.media[row][0]}`, data.media[row][1]];
  player.querySelector("p").textContent = data.items[row];
  player.hidden = false;
  video.play().catch((error) => {
    if (error.name !== "NotSupportedError") return;
    player.querySelector("p").textContent = `${data.items[row]} cannot be played. Its file has moved, or this browser lacks its format.`;
  });
}

byId("player").querySelector("button").addEventListener("click", () => {
  byId("player").hidden = true;
  byId("player").querySelector("video").pause();
});

// A browser holds only so many videos, so each has its first frame only while it is in sight.
const inSight = new IntersectionObserver((changes) => changes.forEach(({ target, isIntersecting }) => {
  if (isIntersecting) target.src = data.media[target.dataset.of][1];
  else target.removeAttribute("src");
  target.load();
}), { rootMargin: "100%" });

// The item's picture, and a button for its sound or video.
function stimulus(row) {
  const parts = [];
  if (row in data.pictures) {
    parts.push(element("span", "picture"));
    parts[0].style.backgroundImage = `url(${data.pictures[row]})`;
  }
  if (row in data.media) {
    const button = element("button", "play", "▶");
    button.ariaLabel = `Play ${data.items[row]}`;
    button.addEventListener("click", (event) => {
      event.stopPropagation();
      play(row);
    });
    if (data.media[row][0] === "video" && !parts.length) {
      const still = Object.assign(element("video", "picture"), { preload: "metadata" });
      still.dataset.of = row;
      inSight.observe(button.appendChild(still));
    }
    parts.push(button);
  }
  return parts;
}

function itemButton(row) {
  const item = element("span", "item"), button = element("button");
  item.dataset.row = row;
  button.append(element("bdi", "", data.items[row]));
  item.append(...stimulus(row), button);
  return item;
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
  byId("found").replaceChildren(...stimulus(row), element("bdi", "", data.items[row]),
    ...(data.ids ? [element("small", "", data.ids[row])] : []));
  byId("profile").replaceChildren(
    ...[...own.keys()].filter((column) => !isFeature(column)).map((column) => placeRow(column, own[column], interval(column))),
    ...features.map((column) => barRow(labelOf(column), own[column], reach, interval(column))));
  byId("neighbours").replaceChildren(...nearest.map((index) => barRow(itemButton(index), values[index], longest)));
  byId("result").hidden = false;
}

// Without accents, case, spaces and punctuation, so that "t shirt" finds T-shirt.
const folded = (text) => text.normalize("NFKD").replace(/[\p{M}\p{P}\s]/gu, "").toLowerCase() || text.trim();
const foldedItems = data.items.map((item, row) => folded(item) + (data.ids ? ` ${folded(data.ids[row])}` : ""));
const MATCHES = 8;

byId("search").addEventListener("input", (event) => {
  const query = folded(event.target.value);
  const rank = (row) => foldedItems[row].indexOf(query) * 1000 + folded(data.items[row]).length;
  const rows = query ? [...foldedItems.keys()].filter((row) => foldedItems[row].includes(query)) : [];
  rows.sort((a, b) => rank(a) - rank(b));
  const choices = rows.slice(0, MATCHES).map((row) => {
    const button = element("button", "", data.items[row]);
    button.dataset.row = row;
    return button;
  });
  if (rows.length > MATCHES) choices.push(`${MATCHES} of ${rows.length.toLocaleString("en")} matches. Type more to narrow them.`);
  byId("matches").replaceChildren(...(query && !rows.length ? ["No item matches."] : choices));
  if (rows.length) showItem(rows[0]);
  else byId("result").hidden = true;
});

document.addEventListener("click", (event) => {
  const item = event.target.closest("[data-row]");
  if (!item) return;
  const row = Number(item.dataset.row);
  history.replaceState({ row: shownRow }, ""); // for Back, which also restores the place on the page
  history.pushState({ row }, "");
  showItem(row);
  byId("found").focus({ preventScroll: true });
  byId("find").scrollIntoView();
});
addEventListener("popstate", ({ state }) => Number.isInteger(state?.row) && showItem(state.row));

for (const item of document.querySelectorAll(".item[data-row]")) item.prepend(...stimulus(item.dataset.row));

let opened = [];
addEventListener("beforeprint", () => {
  opened = [...document.querySelectorAll("details:not([open])")];
  for (const details of opened) details.open = true;
});
addEventListener("afterprint", () => opened.forEach((details) => details.removeAttribute("open")));
