// The stimuli, and the jsPsych plugin that shows one trial of any task.
/* global study, settings, seconds, element, button, paragraph, show, ask */
/* exported preload, JudgmentPlugin */
"use strict";

const LARGEST = 260; // pixels, for a stimulus
const LOADS_AT_ONCE = 6;
const loaded = new Map(); // an item -> the tag that shows it, and its address in memory

function load(tag, src) {
  return new Promise((resolve, reject) => {
    const made = element(tag, { src, preload: "metadata", onerror: reject });
    // Of a video in a format that it lacks, a browser may play only the sound.
    made.onload = made.onloadedmetadata = () => (made.videoWidth === 0 ? reject() : resolve());
  });
}

// Files are held in memory, so that a connection that drops later costs no trial.
async function preload(items, files) {
  const waiting = [...new Set(items)].filter((item) => files.has(item) && !loaded.has(item));
  const bar = element("progress", { max: waiting.length, value: 0 });
  show(paragraph(settings.loading), bar);
  const failed = [];
  async function work() {
    while (waiting.length) {
      const item = waiting.pop(), [tag, file] = files.get(item);
      try {
        const isLocal = location.protocol === "file:"; // where a page may not fetch
        const src = isLocal ? file : URL.createObjectURL(await (await fetch(file)).blob());
        await load(tag, src);
        loaded.set(item, { tag, src });
        bar.value += 1;
      } catch {
        failed.push(file);
      }
    }
  }
  await Promise.all(Array.from({ length: LOADS_AT_ONCE }, work));
  if (failed.length) throw new Error(failed[0]);
}

function stimulus(item) {
  if (!loaded.has(item)) return element("bdi", { className: "stimulus word" }, item);
  const { tag, src } = loaded.get(item);
  const made = element(tag, { src, alt: "", draggable: false, playsInline: true });
  return element("span", { className: `stimulus ${tag}` }, made);
}

const clipsIn = (part) => [...part.querySelectorAll("audio, video")];

function play(clip) {
  for (const other of clipsIn(document)) other.pause();
  clip.currentTime = 0;
  clip.play().catch(() => {}); // A browser may wait until the person presses the clip's button.
}

// A frame around one stimulus or two, with a button below for each clip.
function card(frame) {
  const buttons = clipsIn(frame).map((clip) => button(settings.play, () => play(clip)));
  return element("div", { className: "card" }, frame, element("div", { className: "plays" }, ...buttons));
}

// The clips play in turn. Resolves once each has been played to its end.
function playAll(clips) {
  const unheard = new Set(clips);
  return new Promise((resolve) => {
    const next = () => (unheard.size ? play([...unheard][0]) : resolve());
    for (const clip of clips) {
      clip.onplay = clip.onpause = () => clip.parentNode.classList.toggle("playing", !clip.paused);
      clip.onended = () => unheard.delete(clip) && next();
      clip.onerror = () => ask(settings.not_loaded, settings.retry).then(() => location.reload());
    }
    next();
  });
}

// The grid that shows `count` cards, each of `across` stimuli, largest without scrolling.
function grid(count, across, rowsAbove, hasClips) {
  const width = document.documentElement.clientWidth - 16, height = innerHeight - 110;
  const layouts = Array.from({ length: count }, (_, fewer) => count - fewer)
    .filter((columns) => count % columns === 0 || (count > 4 && count % columns >= columns / 2))
    .filter((columns) => columns > 1 || !rowsAbove) // No option may stand nearer to the anchor.
    .map((columns) => {
      const wide = Math.min(LARGEST, (width / columns - 24) / across);
      const high = height / (Math.ceil(count / columns) + rowsAbove) - (hasClips ? 96 : 44);
      const size = Math.min(wide, loaded.size ? high : 3 * high); // Words need little height.
      return { columns, wide, size, side: Math.min(wide, high) };
    });
  const { columns, wide, side } = layouts.reduce((best, one) => (one.size > best.size ? one : best));
  return `--columns: ${columns}; --wide: ${wide}px; --side: ${Math.max(side, Math.min(wide, 56))}px`;
}

// What a task shows without offering it, and its options with the answer that each stands for.
function arrange(items) {
  const option = (answer, ...shown) => ({ answer, content: shown.map(stimulus) });
  if (study.task === "similarity") {
    const points = Array.from({ length: settings.scale_points }, (_, point) => point + 1);
    return { fixed: items, options: points.map((point) => ({ answer: point, content: [point] })) };
  }
  if (study.task === "pairs") {
    return { fixed: [], options: [option(1, ...items.slice(0, 2)), option(2, ...items.slice(2))] };
  }
  const anchors = study.task === "odd-one-out" ? 0 : 1;
  return { fixed: items.slice(0, anchors), options: items.slice(anchors).map((one) => option(one, one)) };
}

function draw(fixed, buttons) {
  const row = (className, parts) => element("div", { className }, ...parts);
  const above = row("fixed", fixed.map((item) => card(row("frame", [stimulus(item)]))));
  const isRating = study.task === "similarity";
  const ends = isRating ? [row("ends", [settings.scale_low, settings.scale_high].map(paragraph))] : [];
  const below = isRating ? row("scale", buttons) : row("options", buttons.map(card));
  const view = row("trial", [paragraph(settings.question), above, below, ...ends]);
  const hasClips = clipsIn(view).length > 0;
  view.style = isRating
    ? grid(2, 1, 0.5, hasClips)
    : grid(buttons.length, study.task === "pairs" ? 2 : 1, fixed.length, hasClips);
  return view;
}

// Resolves with the positions chosen, in order. A second press takes a choice back.
function choices(buttons) {
  let chosen = [];
  return new Promise((resolve) => {
    buttons.forEach((one, position) => {
      one.onclick = () => {
        chosen = chosen.includes(position) ? chosen.filter((at) => at !== position) : [...chosen, position];
        buttons.forEach((other, at) => (other.dataset.rank = chosen.indexOf(at) + 1 || ""));
        if (chosen.length === study.answer_columns.length) resolve(chosen);
      };
    });
  });
}

class JudgmentPlugin {
  static info = { name: "judgment", version: "1", parameters: { items: { array: true } }, data: {} };

  async trial(_display, { items }, onLoad) {
    const { fixed, options } = arrange(items);
    const buttons = options.map(({ content }, position) => {
      const key = position < 9 && study.task !== "similarity" ? [element("kbd", {}, position + 1)] : [];
      return element("button", { className: "option frame" }, ...content, ...key);
    });
    const view = draw(fixed, buttons);
    show(element("p", { className: "fixation" }, "+"));
    await Promise.allSettled([
      seconds(settings.fixation_ms / 1000),
      ...[...view.querySelectorAll("img")].map((picture) => picture.decode()),
    ]);
    show(view);
    onLoad();
    const start = performance.now(), played = playAll(clipsIn(view));
    if (settings.wait_for_clips) {
      for (const one of buttons) one.disabled = true;
      await played;
      for (const one of buttons) one.disabled = false;
    }
    const answers = (await choices(buttons)).map((position) => options[position].answer);
    for (const clip of clipsIn(view)) clip.pause();
    return { answers, rt: Math.round(performance.now() - start) };
  }
}
