// A form with `data-arguments` calls an operation. If that fails the page stays, with what was
// typed. If it succeeds the next page says so, and offers to undo it.

const notice = document.getElementById("notice");
// After an action the next page's buttons wait this long, so that the second half of a double
// click, or a key that is struck twice, can't decide something that nobody has seen yet.
const PAUSE_MILLISECONDS = 1200;
let isBusy = false;
let pause;

async function post(address, values) {
  let response;
  try {
    response = await fetch(address, { method: "POST", body: JSON.stringify(values) });
  } catch {
    throw new Error("kenning isn't answering. Run `kenning ui` again.");
  }
  if (response.ok) return response;
  const isJson = response.headers.get("content-type")?.includes("json");
  if (!isJson) throw new Error(await response.text());
  const { said, error } = await response.json();
  throw Object.assign(new Error(said), { details: error.details });
}

async function act(address, values, { done, then, fail, form }) {
  if (isBusy) return;
  isBusy = true;
  try {
    const { reply, notes, undo } = await (await post(address, values)).json();
    form?.dispatchEvent(new Event("done"));
    const said = [`${done}.`, ...notes].join(" ");
    const offer = undo && { ...undo, from: location.href, isRedo: "undone" in reply };
    sessionStorage.setItem("notice", JSON.stringify({ said, offer, unshared: reply.unshared?.[0] }));
    const field = (_, path) =>
      encodeURIComponent(path.split(".").reduce((value, name) => value[name], reply));
    if (then) location.assign(then.replace(/\{([\w.]+)\}/, field));
    else location.reload();
  } catch (error) {
    isBusy = false;
    fail(error.message, error.details);
  }
}

// Each try during the pause starts it again, so no run of clicks gets through.
function holdBack(buttons) {
  for (const held of buttons) held.setAttribute("aria-disabled", "true");
  clearTimeout(pause);
  pause = setTimeout(() => {
    for (const held of document.querySelectorAll("button[aria-disabled]")) {
      held.removeAttribute("aria-disabled");
    }
  }, PAUSE_MILLISECONDS);
}

async function preview(opener) {
  const dialog = opener.nextElementSibling;
  const form = dialog.querySelector("form");
  const shown = form.querySelector(".preview");
  try {
    const response = await post(opener.dataset.previews, JSON.parse(form.dataset.arguments));
    shown.innerHTML = await response.text(); // the server's own markup, with the text escaped
  } catch (error) {
    return say(error.message, "bad");
  }
  form.querySelector("[role=alert]").hidden = true;
  const isOnScreen = "skipsIfSingle" in opener.dataset && shown.querySelector("[data-is-single]");
  if (isOnScreen) form.requestSubmit();
  else if (!dialog.open) dialog.showModal();
}

function say(text, tone = "") {
  const words = Object.assign(document.createElement("span"), { textContent: text });
  const close = button("×", () => notice.replaceChildren());
  close.ariaLabel = "Dismiss";
  notice.className = tone;
  notice.replaceChildren(words, close);
}

function button(textContent, onclick) {
  return Object.assign(document.createElement("button"), { textContent, onclick });
}

function offerUndo({ scope, operation, from, isRedo }) {
  const address = `${document.documentElement.dataset.root}/do/undo?scope=${scope}`;
  const outcomes = { done: "Undone", then: from, fail: (text) => say(text, "bad") };
  const undoing = button("Undo", () => act(address, { operation }, outcomes));
  Object.assign(undoing.dataset, { key: "u", help: "Undo" });
  notice.lastChild.before(undoing);
  if (isRedo) holdBack([undoing]);
}

addEventListener(
  "click",
  (event) => {
    const clicked = event.target.closest("button");
    const isHeld = clicked?.hasAttribute("aria-disabled");
    // A dialog's button may open under the pointer, between the two halves of a double click.
    if (!isHeld && !(event.detail > 1 && clicked?.closest("dialog"))) return;
    event.preventDefault();
    event.stopPropagation();
    if (isHeld) holdBack([]);
  },
  { capture: true },
);

addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.arguments) return;
  event.preventDefault();
  if (form.querySelector("[aria-disabled]")) return holdBack([]);
  const given = form.dataset.arguments;
  const values = JSON.parse(given);
  for (const field of form.querySelectorAll("[name]")) {
    if (field.value && !field.matches("[type=checkbox]:not(:checked)")) values[field.name] = field.value;
  }
  const alert = form.querySelector("[role=alert]");
  const fail = (text, details) => {
    // The refusal has named what else would change, so the next try may go ahead.
    if (details?.if_revision) {
      const { if_revision } = details;
      form.dataset.arguments = JSON.stringify({ ...JSON.parse(form.dataset.arguments), if_revision });
      holdBack(form.querySelectorAll("button:not([type])"));
      const restore = () => (form.dataset.arguments = given);
      form.addEventListener("input", restore, { once: true });
    }
    if (!alert || form.closest("dialog:not([open])")) say(text, "bad");
    else Object.assign(alert, { hidden: false, textContent: text });
  };
  act(form.action, values, { ...form.dataset, fail, form });
});

addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-opens]");
  if (opener) {
    const dialog = document.getElementById(opener.dataset.opens);
    dialog.showModal();
    const area = dialog.querySelector("textarea");
    area?.setSelectionRange(area.value.length, area.value.length);
  }
  const previewer = target.closest("[data-previews]");
  if (previewer) preview(previewer);
  target.closest("[data-closes]")?.closest("dialog").close();
});

addEventListener("change", ({ target }) => {
  if (target.matches("[data-submits]")) target.form.requestSubmit();
});

// A page that comes back from the browser's history shows the store as it was.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

const left = JSON.parse(sessionStorage.getItem("notice"));
sessionStorage.removeItem("notice");
if (left) {
  say(left.said);
  const atOnce = "form[data-arguments]:not(dialog *) > button, [data-skips-if-single]";
  holdBack(document.querySelectorAll(atOnce));
}
if (left?.unshared) {
  const address = `${document.documentElement.dataset.root}/fact?id=${left.unshared}#ask-share`;
  notice.lastChild.before(button("Share…", () => location.assign(address)));
}
if (left?.offer) offerUndo(left.offer);
if (location.hash === "#ask-share") {
  history.replaceState(null, "", location.pathname + location.search);
  document.getElementById("ask-share")?.showModal();
}

for (const current of document.querySelectorAll(".list [aria-current]")) {
  const list = current.parentElement;
  list.scrollTop = current.offsetTop - (list.clientHeight - current.clientHeight) / 2;
}
// Each box of evidence opens at its quote, however much comes before that.
for (const box of document.querySelectorAll(".exhibit .lines")) {
  const marks = [...box.querySelectorAll("mark")].map((mark) => mark.getBoundingClientRect());
  if (!marks.length) continue;
  const { top, bottom, height } = box.getBoundingClientRect();
  const margin = Math.max(8, (height - (marks.at(-1).bottom - marks[0].top)) / 2);
  if (marks.at(-1).bottom > bottom) box.scrollTop = marks[0].top - top - margin;
}
document.querySelector("[data-scrolls] .quoted")?.scrollIntoView({ block: "center" });
