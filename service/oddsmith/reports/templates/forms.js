// Offers a chosen file's columns as the target, and shows the warnings about it. The forms also work without it.
"use strict";

function say(form, text, isError = false, warnings = []) {
  const status = form.querySelector(".status");
  status.textContent = text;
  status.classList.toggle("error", isError);
  const items = warnings.map(({ message }) => Object.assign(document.createElement("li"), { textContent: message }));
  form.querySelector(".table-warnings").replaceChildren(...items);
}

// Beside the form's own action, and without any key that the page's address holds, which fetch would refuse.
function addressOf(form, name) {
  return new URL(name, location.origin + form.getAttribute("action"));
}

async function readProfile(form) {
  const body = new FormData();
  for (const input of form.querySelectorAll("[data-reads-table]")) body.append(input.name, input.value);
  body.append("data", form.elements.data.files[0]);
  const response = await fetch(addressOf(form, "columns"), { method: "POST", body });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

function offerTargets(form, columns) {
  const chosen = form.elements.target.value || history.state?.[form.id];
  const select = Object.assign(document.createElement("select"), { name: "target", required: true });
  select.add(new Option("Choose a column", ""));
  for (const { name, distinct } of columns) {
    select.add(new Option(distinct ? `${name} (${distinct} values)` : name, name, false, name === chosen));
  }
  form.elements.target.replaceWith(select);
}

function watchFile(form) {
  let latest = 0;
  async function refresh() {
    if (!form.elements.data.files.length) return;
    const turn = ++latest;
    say(form, "Reading the columns…");
    try {
      const profile = await readProfile(form);
      if (turn !== latest) return;
      offerTargets(form, profile.columns);
      say(form, `${profile.rows.toLocaleString("en")} rows and ${profile.columns.length} columns.`, false, profile.warnings);
    } catch (error) {
      if (turn === latest) say(form, error.message, true);
    }
  }
  form.addEventListener("change", (event) => event.target.matches("[type=file], [data-reads-table]") && refresh());
  // Back brings the file back, but not a field that a script made.
  form.addEventListener("submit", () => history.replaceState({ [form.id]: form.elements.target.value }, ""));
  addEventListener("pageshow", () => setTimeout(refresh));
}

document.querySelectorAll("#train, #cv").forEach(watchFile);

// A download leaves the page as it is, so the script fetches it, to have its warnings.
async function score(form) {
  const response = await fetch(addressOf(form, "predict"), { method: "POST", body: new FormData(form) });
  if (!response.ok) throw new Error((await response.json()).detail);
  const download = `${response.headers.get("Oddsmith-Model").replace(":", "-")}-predictions.csv`;
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  say(form, `The predictions are in ${download}.`, false, JSON.parse(response.headers.get("Oddsmith-Warnings") ?? "[]"));
}

document.querySelector("#predict")?.addEventListener("submit", (event) => {
  event.preventDefault();
  say(event.target, "Scoring…");
  score(event.target).catch((error) => say(event.target, error.message, true));
});

for (const form of document.querySelectorAll("#train, #cv, #evaluate")) {
  const button = form.querySelector("button");
  form.addEventListener("submit", () => {
    button.disabled = true;
    say(form, "Working… Leaving this page stops it.");
  });
  addEventListener("pageshow", () => {
    button.disabled = false;
    say(form, "");
  });
}
