"""A participant's browser. No request leaves it: each host is stood in for by a mock."""

import os
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from pyro_vice import write_experiment

MODULES = Path(__file__).parents[3] / "node_modules"
# Answers by the dot products of `vectors`, with noise, and gives what it saw and clicked.
PARTICIPANT = """async ({ task, vectors, trials, picks, seed }) => {
  const uniform = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const dot = (a, b) => vectors[a].reduce((sum, value, at) => sum + value * vectors[b][at], 0);
  const scores = {
    "odd-one-out": (shown) => shown.map((_, odd) => dot(...shown.filter((_, at) => at !== odd))),
    anchor: ([anchor, ...options]) => options.map((option) => dot(anchor, option)),
    rank: (shown) => scores.anchor(shown),
    pairs: ([a, b, c, d]) => [dot(a, b), dot(c, d)],
    similarity: ([a, b]) => [0, 1, 2, 3, 4, 5, 6].map((point) => -Math.abs(point - 2 * dot(a, b))),
  };
  const change = () => new Promise((resolve) => {
    const observer = new MutationObserver(() => resolve(observer.disconnect()));
    observer.observe(document.body, { childList: true, subtree: true, attributes: true });
  });
  const log = [];
  while (log.length < trials) {
    const options = [...document.querySelectorAll(".option:enabled")], changed = change();
    if (options.length) {
      const shown = [...document.querySelectorAll(".word")].map((word) => word.textContent);
      const noisy = scores[task](shown).map((score) => score - Math.log(-Math.log(uniform())));
      const clicked = [...noisy.keys()].sort((a, b) => noisy[b] - noisy[a]).slice(0, picks);
      for (const at of clicked) options[at].click();
      log.push([shown, clicked]);
      while (options[0].isConnected) await change();
    } else {
      document.querySelector(".actions button")?.click();
      await changed;
    }
  }
  return log;
}"""
# The few seconds between attempts to save pass quickly.
IMPATIENT = """{
  const wait = setTimeout;
  window.setTimeout = (then, ms) => wait(then, ms < 5000 ? ms / 50 : ms);
}"""
JATOS = """const post = async (path, body) => {
  if (!(await fetch(path, { method: "POST", body })).ok) throw new Error("JATOS failed");
};
window.jatos = {
  onLoad(start) {
    jatos.urlQueryParameters = { list: "2", SONA_ID: "a&b" };  // not in this page's own address
    setTimeout(start);
  },
  submitResultData: (text) => post("jatos-result", text),
  endStudyAndRedirect: (address) => location.assign(address),
};"""


class Lab:
    """A site, the hosts that it talks to, and the folder in which its results arrive."""

    def __init__(self, browser, folder, modules):
        self.browser, self.modules = browser, modules
        self.site, self.results = folder / "site", folder / "results"
        self.results.mkdir()
        self.requests, self.trouble, self.contexts = [], [], []
        self.failures = []  # how the next saves go: "down", "refused" or "reply lost"
        self.broken, self.condition = set(), 0

    def write(self, lists, stimuli=None, jspsych=None, **settings):
        settings = {"consent": "I take part.", "fixation_ms": 0, "return_seconds": 0} | settings
        options = {"stimuli": stimuli, "jspsych": jspsych, "overwrite": True}
        self.task = write_experiment(lists, self.site, settings=settings, **options).task

    def open(self, query="?list=1", from_disk=False, **device):
        self.contexts.append(context := self.browser.new_context(**device))
        context.set_default_timeout(60_000)
        context.route(lambda address: address.startswith("http"), self._serve)
        context.add_init_script(IMPATIENT)
        page = context.new_page()
        for event in ("pageerror", "dialog"):
            page.on(event, self.trouble.append)
        start = self.site.as_uri() if from_disk else "https://lab.test"
        page.goto(f"{start}/index.html{query}")
        return page

    def answer(self, page, vectors, trials, picks=1, seed=12345):
        vectors = vectors.T.to_dict("list")
        person = {"task": self.task, "vectors": vectors, "trials": trials, "picks": picks}
        return page.evaluate(PARTICIPANT, person | {"seed": seed})

    def collect(self, download):
        download.value.save_as(path := self.results / download.value.suggested_filename)
        return path

    def _serve(self, route):
        self.requests.append(address := route.request.url)
        host, path = urlsplit(address)[1:3]
        cors = {"headers": {"Access-Control-Allow-Origin": "*"}}
        if host == "unpkg.com":
            route.fulfill(path=self.modules / "jspsych" / path.split("/", 2)[2], **cors)
        elif host == "pipe.jspsych.org":
            status, reply = self._data_pipe(path, route.request.post_data_json)
            route.fulfill(status=status, json=reply, **cors) if status else route.abort()
        elif host == "recruiter.test":
            route.fulfill(body=f"Credit, with {len(list(self.results.iterdir()))} saved")
        elif path == "/jatos.js":
            route.fulfill(body=JATOS, content_type="text/javascript")
        elif path == "/jatos-result":
            if not (failure := self.failures and self.failures.pop(0)):
                (self.results / "jatos.txt").write_bytes(route.request.post_data_buffer)
            route.fulfill(status=500 if failure else 200)
        elif host == "lab.test" and Path(path).name not in self.broken:
            route.fulfill(path=self.site / path[1:])
        else:
            route.fulfill(status=404, body="Not found")

    def _data_pipe(self, path, fields):
        if fields["experimentID"] != "abc123":
            return 400, {"message": "No such experiment"}
        if path == "/api/condition/":
            self.condition += 1
            return 200, {"condition": self.condition - 1}
        failure, file = self.failures and self.failures.pop(0), self.results / fields["filename"]
        if failure == "refused" or file.exists():
            return 400, {"message": "Refused"}
        if failure != "down":
            file.write_text(fields["data"], encoding="utf-8")
        return (None if failure else 201), {"message": "Success"}


@pytest.fixture
def modules():
    if not (MODULES / "jspsych").is_dir() and not os.environ.get("PYRO_VICE_NEEDS_BROWSER"):
        pytest.skip("no jsPsych; run `npm ci`")
    return MODULES


@pytest.fixture
def lab(browser, modules, tmp_path):
    yield (lab := Lab(browser, tmp_path, modules))
    for context in lab.contexts:
        context.close()
    assert lab.trouble == []
