const $ = (id) => document.getElementById(id);
const ANSWERS = { "\n": "Go on", a: "Arm", g: "Go on as it is", s: "Success", f: "Failure", n: "Not now", q: "Close" };
const ROWS = 300;
let socket, live = null, asked = null, clicks = [], skill = null, shown = null, heard = 0, stopping = false, steady = false, fading, steadying;

const send = (what, more) => socket.readyState === 1 && socket.send(JSON.stringify({ do: what, ...more }));
const stop = () => (stopping = send("stop") === false);
const percent = (share) => `${Math.round(100 * share)}%`;

function make(tag, attributes, ...children) {
  const drawn = ["g", "polygon", "text", "circle"].includes(tag);
  const node = drawn ? document.createElementNS($("overlay").namespaceURI, tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function connect() {
  socket = new WebSocket(`ws://${location.host}/socket${location.search}`);
  socket.onopen = () => stopping && stop();
  socket.onclose = () => {
    document.body.classList.add("lost");
    setTimeout(connect, 500);
  };
  socket.onmessage = ({ data }) => {
    const news = JSON.parse(data);
    heard = performance.now();
    document.body.classList.remove("lost");
    for (const camera of ["front", "wrist"]) if (news[camera]) $(camera).src = news[camera];
    if (news.live) showLive(news.live);
    if (news.results) showResults(news.results);
    if (news.notice) notify(news.notice);
    if ("picture" in news) showPicture(news.picture);
    send("taken");
  };
}

function notify(text) {
  $("notice").textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => ($("notice").textContent = ""), 8000);
}

function showLive(now) {
  if (now.notice && now.notice !== live?.notice) notify(now.notice);
  live = now;
  document.body.classList.toggle("moving", live.moving);
  $("goal").textContent = live.goal || "ToyBlocks";
  $("state").textContent = live.state + (live.paused && !live.taking_wishes ? ", will pause" : "");
  $("step").textContent = [live.step, live.reason].filter(Boolean).join(": ");
  $("pause").disabled = live.paused;
  $("wishes").disabled = !live.taking_wishes;
  $("health").replaceChildren(
    ...live.health.flatMap(([name, text, good]) => [make("dt", {}, name), make("dd", { class: good ? "good" : "bad" }, text)]),
  );
  $("question").textContent = live.question?.text ?? (live.moving ? "Keep clear. Any key but P stops the arm." : "");
  if (asked !== live.question?.id) {
    asked = live.question?.id;
    // A double click, or a bouncing key, must not answer the next question too.
    steady = false;
    $("answers").replaceChildren(...[...(live.question?.keys ?? "")].map(answerButton));
    clearTimeout(steadying);
    steadying = setTimeout(() => {
      steady = true;
      for (const button of $("answers").children) button.disabled = false;
    }, 700);
  }
  if (!live.taking_wishes) (clicks = []), (skill = null);
  for (const button of $("skills").children) button.setAttribute("aria-pressed", button.textContent === skill);
  const place = ([x, y]) => [1600 * x, 900 * y];
  const ring = (point, kind) => make("circle", { class: kind, cx: place(point)[0], cy: place(point)[1], r: 22 });
  const ghosts = live.ghost.map(({ label, outline, centre, state }) =>
    make("g", { class: state }, make("polygon", { points: outline.map(place).join(" ") }),
      make("text", { x: place(centre)[0], y: place(centre)[1] + 12 }, label + (state === "placed" ? " ✓" : ""))),
  );
  $("overlay").replaceChildren(...ghosts, ...clicks.map((each) => ring(each, "click")), ...(live.point ? [ring(live.point, "point")] : []));
}

function answerButton(key) {
  const question = asked;
  const button = make("button", { disabled: "" }, ANSWERS[key], make("kbd", {}, key === "\n" ? "Enter" : key.toUpperCase()));
  button.onclick = () => send("answer", { question, key });
  return button;
}

function showResults({ trials, successes, interval: [low, high], unsure, planned, agreed, checked, pooled, rig, rows }) {
  $("rate").textContent = trials ? percent(successes / trials) : "–";
  Object.assign($("bar").firstChild.style, { left: percent(low), width: percent(trials && high - low) });
  const others = rows.filter((row) => !row.finished).length;
  $("counts").textContent = `${successes} of ${trials} on the ${rig}${pooled ? ", all policies together" : ""} ` +
    `(${percent(low)} to ${percent(high)}). ${unsure} unsure, ${others} cut short, ${planned} planned.`;
  $("agreement").textContent = checked ? `The judge agrees with ${agreed} of your ${checked} blind grades.` : "";
  const first = rows.reverse().sort((a, b) => (b.outcome === "unsure") - (a.outcome === "unsure"));
  $("rows").replaceChildren(...first.slice(0, ROWS).map((row) => {
    const note = row.reason ? `judged ${row.judged}; regraded: ${row.reason}` : row.cause ?? "";
    const line = make("tr", { tabindex: 0 }, make("td", {}, row.id), make("td", {}, row.goal),
      make("td", { class: row.outcome }, row.outcome + (row.counted ? "" : " (not counted)")), make("td", {}, note));
    line.onclick = () => send("show", { trial: row.id });
    return line;
  }));
}

function showPicture(picture) {
  shown = picture;
  $("grading").hidden = !picture;
  document.body.classList.toggle("blind", Boolean(picture && !picture.trial));
  if (!picture) return;
  $("graded").textContent = picture.trial ? `Regrade ${picture.trial}: ${picture.goal}` : `Was it done, with no other block disturbed: ${picture.goal}?`;
  $("evidence").src = picture.image;
  Object.assign($("reason"), { hidden: !picture.trial, value: "" });
}

function wish() {
  const needed = ["stack", "place", "unstack"].includes(skill) ? 2 : 1;
  if (!skill) return;
  if (clicks.length < needed) return notify(clicks.length ? "Now click where it goes." : "Now click the block.");
  send("wish", { wish: { skill, points: clicks } });
  (clicks = []), (skill = null);
  document.activeElement.blur();
}

$("stop").onpointerdown = stop;
$("stop").onclick = () => (stop(), $("stop").blur());
$("pause").onclick = () => (send("pause"), $("pause").blur());
$("sample").onclick = () => send("sample");
$("close").onclick = () => showPicture(null);
$("overlay").onclick = ({ clientX, clientY }) => {
  const { x, y, width, height } = $("overlay").getBoundingClientRect();
  clicks = [...(skill ? clicks : []), [(clientX - x) / width, (clientY - y) / height]];
  wish();
};
for (const button of $("skills").children) button.onclick = () => ((skill = skill === button.textContent ? null : button.textContent), wish());
$("spell").onsubmit = (event) => {
  event.preventDefault();
  send("wish", { wish: { word: $("word").value } });
  document.activeElement.blur();
};
$("grade").onsubmit = (event) => event.preventDefault();
for (const button of $("grade").querySelectorAll("button")) {
  button.onclick = () => {
    if (shown.trial && !$("reason").value.trim()) return notify("Say what you saw first.");
    send(shown.trial ? "regrade" : "check", { trial: shown.trial ?? "", grade: button.value, reason: $("reason").value });
    showPicture(null);
  };
}

addEventListener("keydown", (event) => {
  const key = event.key === "Enter" ? "\n" : event.key.toLowerCase(), typing = event.target.tagName === "INPUT";
  const plain = !(event.ctrlKey || event.altKey || event.metaKey) && key.length === 1;
  if (live && (key === "escape" || (!typing && (key === " " || (live.moving && plain && key !== "p" && !live.question && !event.repeat))))) {
    event.preventDefault();
    stop();
  } else if (typing || !plain || event.repeat) {
    return;
  } else if (key === "\n" && event.target !== document.body) {
    if (event.target.tagName === "TR") event.target.click();
  } else if (!shown && steady && live?.question?.keys.includes(key)) {
    event.preventDefault();
    send("answer", { question: asked, key });
  } else if (key === "p") {
    send("pause");
  }
});
setInterval(() => performance.now() - heard > 1500 && document.body.classList.add("lost"), 250);
connect();
