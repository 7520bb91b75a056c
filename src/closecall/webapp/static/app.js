// Every button posts its form. The answer says where to go, what to say, or what went wrong.
(() => {
  const page = document.body.dataset;
  const toast = document.getElementById("toast");
  const BATCH_FILES = 200;
  const BATCH_BYTES = 50e6;
  const PRICE_FILE = /\.(csv|tsv|txt|xls[xmb]?|ods|parquet|pq|jsonl?|day|lc[15])(\.gz)?$/i;
  const make = (tag, values) => Object.assign(document.createElement(tag), values);
  let saving = Promise.resolve();
  let isBusy = false;

  function tell(text, undo) {
    toast.hidden = !text;
    toast.querySelector("span").textContent = text;
    toast.querySelector("form").hidden = !undo;
    toast.querySelector("input").value = undo ?? "";
  }

  async function post(address, body, options) {
    try {
      const response = await fetch(address, { method: "POST", body, ...options });
      return response.headers.get("content-type").includes("json") ? ((await response.json()) ?? {}) : { error: await response.text() };
    } catch {
      return { error: page.unreachable };
    }
  }

  function ask(question) {
    const dialog = document.querySelector("dialog");
    dialog.querySelector("p").textContent = question;
    dialog.returnValue = "";
    dialog.showModal();
    return new Promise((answer) => (dialog.onclose = () => answer(dialog.returnValue === "yes")));
  }

  function follow({ go, undo }) {
    if (undo) sessionStorage.undo = undo;
    if (go && new URL(go, location).pathname !== location.pathname) location.assign(go);
    else location.reload();
  }

  // An error stands by its form, with a button for each way of settling it.
  function complain(form, { error, choices = {} }) {
    if (!form.matches(".line, #lab")) return tell(error);
    const note = make("p", { className: "error", role: "alert", textContent: error });
    for (const [symbol, words] of Object.entries(choices)) {
      note.append(" ", make("button", { textContent: symbol, onclick: () => (form.elements.words.value = words) }));
    }
    form.append(note);
    note.scrollIntoView({ block: "nearest" });
  }

  async function submit(form) {
    if (form.dataset.ask && !(await ask(form.dataset.ask))) return;
    const body = new FormData(form);
    const button = form.querySelector("button") ?? {};
    form.querySelector(".error")?.remove();
    button.disabled = true;
    await flush();
    const answer = await post(form.action, body);
    button.disabled = false;
    if (answer.error) complain(form, answer);
    else if ("stay" in form.dataset) tell(answer.message);
    else follow(answer);
  }

  document.addEventListener("submit", (event) => {
    if (event.target.method === "dialog") return;
    event.preventDefault();
    if (event.target.id !== "holdings") submit(event.target);
  });
  for (const form of document.querySelectorAll("[data-instant]")) form.onchange = () => submit(form);
  toast.querySelector(".close").onclick = () => tell("");
  if (sessionStorage.undo) tell(document.getElementById("deleted").content.textContent, sessionStorage.undo);
  sessionStorage.removeItem("undo");

  // What is typed in a form outlasts a reload.
  for (const field of document.querySelectorAll(":is(#lab, .line) :is(input, select:not([multiple]), textarea)")) {
    const key = `${field.form.getAttribute("action")}${location.search} ${field.name}`;
    const kind = field.type === "checkbox" ? "checked" : "value";
    if (key in sessionStorage) field[kind] = JSON.parse(sessionStorage[key]);
    field.addEventListener("input", () => (sessionStorage[key] = JSON.stringify(field[kind])));
    if (field.form.matches(".line")) field.form.addEventListener("submit", () => sessionStorage.removeItem(key));
  }

  async function watch(box) {
    const working = box.querySelector(".working");
    let job;
    try {
      job = await (await fetch(box.dataset.status)).json();
      if (toast.querySelector("span").textContent === page.unreachable) tell("");
    } catch {
      tell(page.unreachable);
    }
    if (job?.is_active) {
      working.hidden = false;
      working.querySelector("span").textContent = job.text;
      working.querySelector("small").textContent = `${job.total ? `${job.done} / ${job.total} · ` : ""}${job.seconds} s`;
      working.querySelector("form").action = `${page.root}cancel/${job.id}`;
      working.querySelector("progress").replaceWith(make("progress", job.done ? { max: job.total, value: job.done } : {}));
      box.dataset.shown = "";
    } else if (job && box.dataset.shown !== `${job.id} ${job.status}` && !isBusy && !document.querySelector("dialog").open) {
      if (!toast.hidden && toast.querySelector("input").value) sessionStorage.undo = toast.querySelector("input").value;
      return location.reload();
    }
    setTimeout(watch, job?.is_active ? 150 : 2000, box);
  }
  document.querySelectorAll(".job").forEach(watch);

  // Files go in batches, each with the time at which it was saved, which shows whether its last bar had finished.
  async function upload(zone, files) {
    if (files.some((file) => file.size > page.mostBytes - 1e6)) return tell(page.tooLarge);
    const bar = zone.querySelector("progress") ?? {};
    const waiting = [...files];
    let answer = { error: "" };
    isBusy = true;
    await flush();
    while (waiting.length) {
      const body = new FormData();
      const names = new Set();
      for (let size = 0; waiting.length && names.size < BATCH_FILES && (!size || size + waiting[0].size < BATCH_BYTES); ) {
        const file = waiting.shift();
        body.append("file", file);
        body.append("saved", file.lastModified / 1000);
        size += file.size + 1;
        names.add(file);
      }
      if (waiting.length) body.append("more", "");
      Object.assign(bar, { hidden: false, max: files.length, value: files.length - waiting.length - names.size });
      if ((answer = await post(zone.dataset.upload, body)).error) break;
    }
    isBusy = false;
    bar.hidden = true;
    if ("error" in answer) tell(answer.error);
    else follow(answer);
  }

  async function listDropped(entry, isInside) {
    if (entry.isFile) return !isInside || PRICE_FILE.test(entry.name) ? [await new Promise((done) => entry.file(done))] : [];
    const reader = entry.createReader();
    const files = [];
    for (let some; (some = await new Promise((done) => reader.readEntries(done))).length; ) {
      for (const inner of some) files.push(...(await listDropped(inner, true)));
    }
    return files;
  }

  const zone = document.querySelector("[data-upload]");
  for (const input of zone?.querySelectorAll("input") ?? []) {
    input.onchange = () => upload(zone, [...input.files].filter((file) => !input.webkitdirectory || PRICE_FILE.test(file.name)));
  }
  document.ondragover = (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", Boolean(zone));
  };
  document.ondragleave = () => document.body.classList.remove("dragging");
  document.ondrop = async (event) => {
    event.preventDefault();
    document.ondragleave();
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const lists = items.map((item) => (item.webkitGetAsEntry() ? listDropped(item.webkitGetAsEntry()) : [item.getAsFile()]));
    if (zone) upload(zone, (await Promise.all(lists)).flat());
  };

  const lab = document.getElementById("lab");
  if (lab) {
    let asked = 0;
    lab.oninput = async () => {
      const number = ++asked;
      const { line } = await post(lab.dataset.line, new FormData(lab));
      if (line && number === asked) lab.querySelector("pre").textContent = line;
    };
    lab.oninput();
  }

  // The holdings are saved as they are typed, one request after another, each over the version before it.
  const holdings = document.getElementById("holdings");
  let timer = null;

  function save(isRemoval) {
    clearTimeout(timer);
    timer = null;
    return (saving = saving.then(async () => {
      const body = new FormData(holdings);
      if (isRemoval) body.append("removed", "");
      const answer = await post(holdings.action, new URLSearchParams(body), { keepalive: document.hidden });
      if (answer.error) return tell(answer.error);
      holdings.elements.version.value = answer.version;
      document.getElementById("saved").textContent = holdings.dataset.saved;
      if (answer.undo) tell(document.getElementById("deleted").content.textContent, answer.undo);
    }));
  }

  function flush() {
    return timer === null ? saving : save();
  }

  if (holdings) {
    holdings.oninput = () => {
      document.getElementById("saved").textContent = "";
      clearTimeout(timer);
      timer = setTimeout(save, 250);
    };
    holdings.onchange = flush;
    document.addEventListener("visibilitychange", flush);
    holdings.onclick = async ({ target }) => {
      if (!target.dataset.ask || !(await ask(target.dataset.ask))) return;
      await flush();
      target.closest(".holding").remove();
      save(true);
    };
    document.getElementById("add-holding").onclick = () => {
      holdings.querySelector(".rows").append(holdings.querySelector("template").content.cloneNode(true));
      holdings.querySelector(".holding:last-child input").focus();
    };
  }
})();
