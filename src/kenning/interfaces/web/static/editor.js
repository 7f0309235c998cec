// Checks a formation as it is typed. An unsaved text lasts as long as the tab does.

const text = document.querySelector("[name=definition]");
const [result, save, revert] = ["check", "save", "revert"].map((id) => document.getElementById(id));
const draftKey = `formation ${text.dataset.version}`;
const PAUSE_MILLISECONDS = 400;
let timer;

async function check() {
  const checked = text.value;
  const shown = document.createElement("template");
  try {
    const response = await fetch(result.dataset.address, { method: "POST", body: checked });
    if (!response.ok) throw new Error((await response.json()).error.message);
    shown.innerHTML = await response.text(); // the server's own markup, with the text escaped
  } catch (error) {
    shown.content.append(`It couldn't be checked: ${error.message}`);
  }
  if (checked !== text.value) return;
  result.replaceChildren(shown.content);
  result.ariaBusy = false;
  save.disabled = !result.querySelector("[data-holds]") || checked === text.defaultValue;
}

function edited(pause = PAUSE_MILLISECONDS) {
  sessionStorage.setItem(draftKey, text.value);
  revert.hidden = text.value === text.defaultValue;
  result.ariaBusy = save.disabled = true;
  clearTimeout(timer);
  timer = setTimeout(check, pause);
}

text.addEventListener("input", () => edited());
revert.addEventListener("click", () => {
  text.value = text.defaultValue;
  edited(0);
});
text.form.addEventListener("done", () => sessionStorage.removeItem(draftKey));
text.value = sessionStorage.getItem(draftKey) ?? text.value;
edited(0);
