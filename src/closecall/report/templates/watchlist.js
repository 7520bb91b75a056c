const MARKETS = { ss: "sh", xshg: "sh", xshe: "sz", xhkg: "hk" };
const printing = matchMedia("print");

// Vendors write one code as SH600519, sh.600519 or 600519.SS.
function respell(word) {
  const [, before, digits, after] = word.match(/^(sh|sz|bj|hk)?[.#_:]?(\d+)[._]?(sh|sz|bj|hk|ss|xshg|xshe|xhkg)?$/) ?? [];
  const market = before ?? after;
  return market && digits.length > 3 ? `${digits}.${MARKETS[market] ?? market}` : (digits ?? word);
}

function watch(list, number) {
  const table = list.querySelector("table");
  const body = table.tBodies[0];
  const opened = body.querySelector(".opened");
  const waiting = body.querySelector(":scope > template")?.content.children ?? [];
  const rows = [...body.querySelectorAll("[data-stock]"), ...waiting];
  const more = list.querySelector(".more");
  const step = Number(list.dataset.step);
  const headers = [...table.tHead.rows[0].cells];
  const [filter, count] = list.querySelector(".finder").children;
  let open = null;
  let sorted = rows;
  let room = step;
  let detailed = null;

  function fit(isPrinted) {
    table.classList.remove("cards");
    table.classList.toggle("cards", isPrinted || table.offsetWidth > list.clientWidth);
  }

  // Only so many rows are in the page at once, so that a whole market still sorts and scrolls.
  function show() {
    const shown = sorted.filter((row) => !row.hidden);
    body.replaceChildren(...(rows.length > step ? shown.slice(0, room) : sorted), ...(opened ? [opened] : []));
    more.hidden = shown.length <= room;
    if (opened) place(open?.isConnected && !open.hidden ? open : null);
  }

  function place(row) {
    open?.querySelector("button").setAttribute("aria-expanded", false);
    open = row;
    opened.hidden = !row;
    row?.querySelector("button").setAttribute("aria-expanded", true);
    row?.after(opened);
    if (row === detailed) return;
    detailed = row;
    opened.querySelector(".details").replaceChildren(row?.querySelector("template")?.content.cloneNode(true) ?? "");
    opened.querySelectorAll(".probe").forEach(probe);
  }

  function toggle(row) {
    const top = row.getBoundingClientRect().top;
    place(row === open ? null : row);
    // Closing a chart further up must not pull this row from under the pointer.
    scrollBy(0, row.getBoundingClientRect().top - top);
    if (!open) return;
    stock.selectedIndex = row.dataset.stock;
    stock.onchange();
    opened.querySelector("figure").scrollIntoView({ block: "nearest" });
  }

  function sortBy(header, column) {
    const [first, second] = column ? ["descending", "ascending"] : ["ascending", "descending"];
    const order = header.ariaSort === first ? second : first;
    for (const other of headers) other.ariaSort = other === header ? order : null;
    const sign = order === "ascending" ? 1 : -1;
    const keys = new Map(rows.map((row, at) => [row, column ? Number(row.cells[column]?.dataset.key) : at]));
    const key = (row) => keys.get(row);
    // A stock with no current forecast stays last, and before it one with nothing in this column.
    const rank = (row) => 2 * row.classList.contains("idle") + Number.isNaN(key(row));
    sorted = [...rows].sort((a, b) => rank(a) - rank(b) || sign * (key(a) - key(b)) || 0);
    show();
  }

  filter.oninput = () => {
    const plainly = (text) => text.normalize("NFKC").toLowerCase();
    const words = plainly(filter.value).split(/[\s,、]+/).filter(Boolean).map(respell);
    history.replaceState({ ...history.state, [number]: filter.value }, "");
    for (const row of rows) {
      const text = plainly(row.cells[0].textContent + (row.querySelector(".note")?.textContent ?? "")).replace(/\s/g, "");
      row.hidden = words.length > 0 && !words.some((word) => text.includes(word));
    }
    show();
    count.value = words.length ? `${rows.filter((row) => !row.hidden).length} / ${rows.length}` : "";
  };

  headers.forEach((header, column) => (header.onclick = () => sortBy(header, column)));
  more.hidden = rows.length <= step;
  more.onclick = () => {
    room += step;
    show();
  };
  const labels = headers.map((header) => header.querySelector("button").ariaLabel.replace(/: \S+/, ""));
  for (const row of rows) {
    for (const cell of row.querySelectorAll(":scope > :not(.stock, .note)")) cell.dataset.label = labels[cell.cellIndex];
  }
  fit(printing.matches);
  addEventListener("resize", () => fit(printing.matches));
  addEventListener("beforeprint", () => {
    // Paper has no button for more.
    room = rows.length;
    show();
    fit(true);
  });
  addEventListener("afterprint", () => fit(false));
  printing.addEventListener("change", () => fit(printing.matches));
  if (history.state?.[number]) {
    filter.value = history.state[number];
    filter.oninput();
  }
  if (!opened) return;
  for (const row of rows) row.onclick = () => toggle(row);
  // An address may name the stock to open.
  const named = rows.find((row) => encodeURIComponent(row.dataset.symbol) === location.hash.slice(1));
  if (named) {
    room = Math.max(room, rows.indexOf(named) + 1);
    show();
    toggle(named);
  }
  // The menu below the list switches the open chart too, so the chart must move to that stock's row.
  stock.addEventListener("change", () => {
    const row = open && rows.find((one) => one.dataset.stock == stock.selectedIndex && !one.hidden && body.contains(one));
    place(row ?? null);
  });

  list.onkeydown = (event) => {
    const row = event.target.closest("[data-stock]");
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape" && open) {
      open.querySelector("button").focus();
      place(null);
    } else if (move && (row || event.target === filter)) {
      event.preventDefault();
      const shown = [...body.querySelectorAll("[data-stock]:not([hidden])")];
      const next = shown[shown.indexOf(row) + move];
      (next?.querySelector("button") ?? (move < 0 ? filter : event.target)).focus();
      if (next && open && next !== open) toggle(next);
    }
  };
}

document.querySelectorAll(".watchlist").forEach(watch);
document.querySelectorAll(".probe").forEach(probe);
