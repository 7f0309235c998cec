// Checks a formation as it is typed. An unsaved text lasts as long as the tab does, with the
// version of the file that it began from, so a change to the file costs neither side its work.

const text = document.querySelector("[name=definition]");
const { form } = text;
const [result, save, revert] = ["check", "save", "revert"].map((id) => document.getElementById(id));
const alert = form.querySelector("[role=alert]");
// Another's save can move a formation to a new file, or break the file so that it has no name.
const draftKeys = [text.dataset.file, text.dataset.name].map((key) => `formation ${key}`);
const opened = JSON.parse(form.dataset.arguments);
const PAUSE_MILLISECONDS = 400;
let base = opened;
let timer;

function keep(draft) {
  for (const key of draftKeys) sessionStorage.setItem(key, JSON.stringify(draft));
}

async function check() {
  const checked = text.value;
  const shown = document.createElement("template");
  const address = new URL(result.dataset.address, location);
  for (const [name, value] of Object.entries(base)) address.searchParams.set(name, value);
  try {
    const response = await fetch(address, { method: "POST", body: checked });
    if (!response.ok) throw new Error((await response.json()).error.message);
    shown.innerHTML = await response.text(); // the server's own markup, with the text escaped
  } catch (error) {
    shown.content.append(`It couldn't be checked: ${error.message}`);
  }
  if (checked !== text.value) return;
  result.replaceChildren(shown.content);
  result.ariaBusy = false;
  const isWorthSaving = checked !== text.defaultValue || "isLeftOut" in text.dataset;
  const canBeSaved = result.querySelector("[data-holds]") && !result.querySelector("[data-conflict]");
  save.disabled = !(isWorthSaving && canBeSaved);
}

function edited(pause = PAUSE_MILLISECONDS) {
  revert.hidden = text.value === text.defaultValue;
  if (revert.hidden) {
    base = opened;
    keep(null);
  } else {
    keep({ value: text.value, base });
  }
  result.ariaBusy = save.disabled = true;
  clearTimeout(timer);
  timer = setTimeout(check, pause);
}

text.addEventListener("input", () => edited());
revert.addEventListener("click", () => {
  text.value = text.defaultValue;
  keep(null);
  location.reload(); // the file may have changed meanwhile
});
form.addEventListener("submit", ({ submitter }) => {
  const version = submitter?.dataset.replaces;
  form.dataset.arguments = JSON.stringify(version ? { ...base, if_version: version } : base);
});
form.addEventListener("done", () => keep(null));
// A save that failed may have met a change that the last check didn't.
new MutationObserver(() => edited(0)).observe(alert, { childList: true });

const draft = draftKeys.map((key) => JSON.parse(sessionStorage.getItem(key))).find(Boolean);
if (draft) [text.value, base] = [draft.value, draft.base];
edited(0);
