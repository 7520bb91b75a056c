function watch(list) {
  const body = list.querySelector("tbody");
  const opened = body.querySelector(".opened");
  const waiting = body.querySelector("template")?.content.children ?? [];
  const rows = [...body.querySelectorAll("[data-stock]"), ...waiting];
  const more = list.querySelector(".more");
  const step = Number(list.dataset.step);
  const headers = [...list.querySelectorAll("th")];
  const [filter, count] = list.querySelector(".finder").children;
  let open = null;
  let sorted = rows;
  let room = step;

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
  }

  function toggle(row) {
    const top = row.getBoundingClientRect().top;
    place(row === open ? null : row);
    // Closing a chart further up must not pull this row from under the pointer.
    scrollBy(0, row.getBoundingClientRect().top - top);
    if (!open) return;
    stock.selectedIndex = row.dataset.stock;
    stock.onchange();
    opened.scrollIntoView({ block: "nearest" });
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
    const words = plainly(filter.value).split(/[\s,、]+/).filter(Boolean);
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
  if (!opened) return;
  for (const row of rows) row.onclick = () => toggle(row);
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
