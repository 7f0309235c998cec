// A form with `data-arguments` calls an operation. If that fails the page stays, with what was
// typed. If it succeeds the next page says so, and offers to undo it.

const notice = document.getElementById("notice");
let isBusy = false;

async function call(address, values) {
  let response;
  try {
    response = await fetch(address, { method: "POST", body: JSON.stringify(values) });
  } catch {
    throw new Error("kenning isn't answering. Run `kenning ui` again.");
  }
  const isJson = response.headers.get("content-type")?.includes("json");
  if (!isJson) throw new Error(await response.text());
  const answer = await response.json();
  if (response.ok) return answer;
  const { message, hint = "" } = answer.error;
  throw new Error(`${message[0].toUpperCase()}${message.slice(1)}. ${hint}`);
}

async function act(work, { done, then, fail, form }) {
  if (isBusy) return;
  isBusy = true;
  try {
    const { reply, undo } = await work();
    form?.dispatchEvent(new Event("done"));
    const said = [`${done}.`, ...(reply.warnings ?? [])].join(" ");
    const offer = undo && { ...undo, from: location.href };
    sessionStorage.setItem("notice", JSON.stringify({ said, offer }));
    const field = (_, path) =>
      encodeURIComponent(path.split(".").reduce((value, name) => value[name], reply));
    if (then) location.assign(then.replace(/\{([\w.]+)\}/, field));
    else location.reload();
  } catch (error) {
    isBusy = false;
    fail(error.message);
  }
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

function offerUndo({ scope, operation, from }) {
  const undo = () => call(`${document.documentElement.dataset.root}/do/undo?scope=${scope}`, { operation });
  const outcomes = { done: "Undone", then: from, fail: (text) => say(text, "bad") };
  const undoing = button("Undo", () => act(undo, outcomes));
  Object.assign(undoing.dataset, { key: "u", help: "Undo" });
  notice.lastChild.before(undoing);
}

addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.arguments) return;
  event.preventDefault();
  const values = JSON.parse(form.dataset.arguments);
  for (const field of form.querySelectorAll("[name]")) {
    if (field.value) values[field.name] = field.value;
  }
  const alert = form.querySelector("[role=alert]");
  const fail = (text) =>
    alert ? Object.assign(alert, { hidden: false, textContent: text }) : say(text, "bad");
  act(() => call(form.action, values), { ...form.dataset, fail, form });
});

addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-opens]");
  if (opener) {
    const dialog = document.getElementById(opener.dataset.opens);
    dialog.showModal();
    const area = dialog.querySelector("textarea");
    area?.setSelectionRange(area.value.length, area.value.length);
  }
  target.closest("[data-closes]")?.closest("dialog").close();
});

addEventListener("change", ({ target }) => {
  if (target.matches("[data-submits]")) target.form.requestSubmit();
});

// A page that comes back from the browser's history shows the store as it was.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

const left = JSON.parse(sessionStorage.getItem("notice"));
sessionStorage.removeItem("notice");
if (left) say(left.said);
if (left?.offer) offerUndo(left.offer);

for (const current of document.querySelectorAll(".list [aria-current]")) {
  const list = current.parentElement;
  list.scrollTop = current.offsetTop - (list.clientHeight - current.clientHeight) / 2;
}
document.querySelector("[data-scrolls] .quoted")?.scrollIntoView({ block: "center" });
