// An element with `data-key` answers to that key, or to two in a row such as "g i".

const keyed = () => [...document.querySelectorAll("[data-key]")];
const rows = () => [...document.querySelectorAll("[data-row]")];
let prefix = "";
// Keys that are typed ahead mustn't decide the proposal that is being left.
let isLeaving = false;

function step(by) {
  const all = rows();
  const next = Math.max(0, all.indexOf(document.activeElement) + by);
  all[Math.min(next, all.length - 1)]?.focus();
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Enter" && (event.ctrlKey || event.metaKey)) return target.form?.requestSubmit();
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === "Escape") isLeaving = false; // it stops the browser's loading
  if (isLeaving || document.querySelector("dialog[open]")) return;
  if (target.matches("input:not([type=radio]), textarea, select")) {
    if (key !== "Escape") return;
    event.preventDefault(); // or a search field would be emptied
    return target.blur();
  }
  const typed = prefix + key;
  prefix = typed === "g" ? "g " : "";
  const element = keyed().find((control) => control.dataset.key === typed);
  // A key that is held down mustn't decide a whole inbox.
  if (element && !(event.repeat && element.matches("button"))) {
    event.preventDefault();
    if (element.matches("input, textarea")) {
      element.focus();
      if (element.matches("input")) element.select();
    } else {
      isLeaving = element.matches("a");
      element.click();
    }
  } else if (typed === "j" || typed === "k") step(typed === "j" ? 1 : -1);
  else if (typed === "/") location.assign(`${document.documentElement.dataset.root}/#ask`);
});

document.querySelector("[data-opens=help]").addEventListener("click", () => {
  const described = keyed().filter((control) => control.dataset.help);
  const pairs = described.map(({ dataset }) => [dataset.key, dataset.help]);
  if (rows().length) pairs.push(["j k", "Down and up the list"]);
  const make = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  const entries = pairs.map(([keys, help]) => {
    const entry = make("div", "");
    entry.append(make("dt", help), make("dd", ""));
    entry.lastChild.append(...keys.split(" ").map((key) => make("kbd", key)));
    return entry;
  });
  document.querySelector("#help dl").replaceChildren(...entries);
});
