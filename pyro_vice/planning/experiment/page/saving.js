// Where the answers go: to a file, to DataPipe or to JATOS.
/* global jatos, settings, seconds, element, paragraph, show, ask */
/* exported nextCondition, download, save */
"use strict";

const WAITS = [0, 1, 2, 4]; // seconds before each attempt to save
const PATIENCE = 30; // seconds for a reply

function inTime(reply) {
  return Promise.race([reply, seconds(PATIENCE).then(() => Promise.reject(new Error("No reply")))]);
}

async function dataPipe(service, fields) {
  const response = await fetch(`https://pipe.jspsych.org/api/${service}/`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ experimentID: settings.datapipe_id, ...fields }),
  });
  const reply = await response.json();
  if (!response.ok) throw new Error(`DataPipe: ${reply.message ?? reply.error}`);
  return reply;
}

const nextCondition = async () => (await inTime(dataPipe("condition"))).condition;

function download(session, text) {
  // The byte order mark tells Excel that the file is UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  element("a", { href, download: `${session.state.name}.csv` }).click();
}

function send(session, text) {
  if (settings.save === "jatos") return jatos.submitResultData(text);
  // DataPipe refuses a name that it has, as after a lost reply. The reader counts a copy once.
  session.update({ posts: session.state.posts + 1 });
  const { name, posts } = session.state;
  return dataPipe("data", { filename: `${name}${posts > 1 ? `-${posts}` : ""}.csv`, data: text });
}

// Resolves only once the answers are saved. Until then it offers them as a file.
async function save(session, text) {
  if (settings.save === "download") return download(session, text);
  for (;;) {
    show(paragraph(settings.saving));
    let reason;
    for (const wait of WAITS) {
      await seconds(wait);
      try {
        return await inTime(send(session, text));
      } catch (error) {
        reason = error?.message ?? settings.save;
      }
    }
    const message = `${settings.not_saved}\n\n(${reason})`;
    while ((await ask(message, settings.retry, settings.download)) === 1) download(session, text);
  }
}
