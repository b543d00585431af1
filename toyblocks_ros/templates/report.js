const $ = (id) => document.getElementById(id);
const PAGE = 20;
const trials = ROWS.map((row, index) => ({ index, ...Object.fromEntries(COLUMNS.map((name, at) => [name, row[at]])) }));
let count = PAGE;

function make(tag, kind, ...children) {
  const node = Object.assign(document.createElement(tag), { className: kind });
  node.append(...children);
  return node;
}

function card(trial) {
  const words = (text) => text?.replaceAll("_", " ");
  const about = [trial.group, trial.id, words(trial.cause), trial.detail, trial.duration_s && `${trial.duration_s.toFixed(1)} s`,
    !trial.counted && "a rehearsal", trial.reason !== null && `regraded${trial.judged ? ` from ${trial.judged}` : ""}: ${trial.reason}`];
  const node = make("article", "", make("strong", trial.outcome, words(trial.outcome)), " ", make("b", "", trial.goal), " ",
    make("span", "note", about.filter(Boolean).join(" · ")));
  const film = $(`film${trial.index}`)?.textContent;
  if (film) {
    const image = Object.assign(new Image(), { src: `data:image/webp;base64,${film}`, alt: "The trial from start to end" });
    image.onload = () => (image.style.width = `${(100 * image.naturalWidth * 9) / 16 / image.naturalHeight / FRAMES}%`);
    node.append(image);
  }
  const steps = trial.steps.map(([time, step, reason]) => make("li", "", `${time} s `, make("b", "", step), ` ${reason}`));
  if (steps.length) node.append(make("details", "", make("summary", "note", trial.steps.map((step) => step[1]).join(" → ")), make("ol", "", ...steps)));
  return node;
}

function show() {
  const [group, outcome, text] = ["group", "outcome", "search"].map((id) => $(id).value);
  const chosen = trials.filter((trial) => (!group || trial.group === group) &&
    (!outcome || (outcome === "regraded" ? trial.reason !== null : trial.outcome === outcome)) &&
    `${trial.id} ${trial.goal} ${trial.cause ?? ""}`.toLowerCase().includes(text.toLowerCase()));
  $("list").replaceChildren(...chosen.slice(0, count).map(card));
  $("shown").textContent = `${Math.min(count, chosen.length)} of ${chosen.length}`;
  $("more").hidden = count >= chosen.length;
}

document.forms[0].oninput = () => ((count = PAGE), show());
document.forms[0].onsubmit = () => false;
$("more").onclick = () => ((count += 5 * PAGE), show());
addEventListener("DOMContentLoaded", show);
show();
