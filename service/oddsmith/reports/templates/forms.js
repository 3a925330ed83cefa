// Offers a chosen file's columns as the target. Without this script, the target's name is typed.
"use strict";

function say(form, text, isError = false) {
  const status = form.querySelector(".status");
  status.textContent = text;
  status.classList.toggle("error", isError);
}

async function readProfile(form) {
  const body = new FormData();
  for (const input of form.querySelectorAll("[data-reads-table]")) body.append(input.name, input.value);
  body.append("data", form.elements.data.files[0]);
  const response = await fetch(`${location.origin}/forms/columns`, { method: "POST", body });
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
      say(form, `${profile.rows.toLocaleString("en")} rows and ${profile.columns.length} columns.`);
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
