const stock = document.getElementById("stock");
const charts = [...document.querySelectorAll("figure")].map((element) => ({
  plot: element.querySelector(".chart"),
  legend: element.querySelector(".legend"),
  menu: element.querySelector("select") ?? stock,
  whose: element.querySelector(".whose"),
  ...JSON.parse(element.querySelector("script").textContent),
}));
let drawing = 0;

// Plotly takes names as escaped HTML.
const plain = (name) => new DOMParser().parseFromString(name, "text/html").body.textContent;
const isDated = (traces) => /^\d{4}-\d\d-\d\d/.test(traces[0]?.x?.[0]);

function layoutFor({ xaxis = {}, yaxis = {}, ...rest } = {}, traces, width) {
  const axis = { gridcolor: "#eef2f6", zerolinecolor: "#cbd5e1", automargin: true, ticklabelstandoff: 4 };
  const titled = (one) => (one.title?.text ? { title: { ...one.title, standoff: 8, font: { size: 12 } } } : {});
  const dates = isDated(traces) ? { showgrid: false, tickangle: 0, nticks: Math.max(3, Math.floor(width / 130)) } : {};
  if (isDated(traces) && xaxis.type === "category") {
    dates.labelalias = Object.fromEntries(traces.flatMap((trace) => trace.x).map((date) => [date, date.replace(" ", "<br>")]));
  } else if (isDated(traces)) {
    const formats = [[null, 864e5 - 1, "%m-%d %H:%M"], [864e5, 27 * 864e5, "%Y-%m-%d"], [28 * 864e5, null, "%Y-%m"]];
    dates.tickformatstops = formats.map(([from, to, value]) => ({ dtickrange: [from, to], value }));
    dates.hoverformat = traces[0].x[0].length > 10 ? "%Y-%m-%d %H:%M" : "%Y-%m-%d";
  }
  return {
    margin: { l: 10, r: 16, t: 8, b: 24 },
    font: { family: getComputedStyle(document.body).fontFamily, color: "#475569", size: 11 },
    colorway: PALETTE,
    hovermode: traces.filter((trace) => !trace.visible).length > 9 ? "closest" : "x unified",
    hoverlabel: { namelength: -1 },
    // A finger on a chart must scroll the page.
    dragmode: width < 600 ? false : "zoom",
    ...rest,
    showlegend: false,
    xaxis: { ...axis, ...dates, ...xaxis, ...titled(xaxis) },
    yaxis: { ...axis, ...yaxis, ...titled(yaxis) },
  };
}

// Plotly's own legend eats the plot when there are many models. This one wraps, and its keys switch lines.
function keyFor(plot, traces, trace, index) {
  const key = document.createElement("button");
  const swatch = key.appendChild(document.createElement("i"));
  const colour = trace.fillcolor ?? trace.line?.color ?? trace.marker?.color;
  swatch.style.color = typeof colour === "string" ? colour : PALETTE[index % PALETTE.length];
  const isArea = trace.fill || trace.type === "bar" || trace.mode === "markers";
  swatch.className = isArea ? "area" : trace.line?.dash ? "dotted" : "";
  key.append(plain(trace.name));
  key.ariaPressed = trace.visible !== "legendonly";
  const own = traces.flatMap((other, place) => (other.name === trace.name ? [place] : []));
  key.onclick = () => {
    key.ariaPressed = key.ariaPressed !== "true";
    Plotly.restyle(plot, { visible: key.ariaPressed === "true" }, own);
  };
  if (trace.zorder < 0) {
    const { color, width } = trace.line;
    key.onmouseenter = () => Plotly.restyle(plot, { "line.color": "#0f172a", "line.width": 2.4 }, own);
    key.onmouseleave = () => Plotly.restyle(plot, { "line.color": color, "line.width": width }, own);
  }
  return key;
}

// A finger cannot draw a box, so keys zoom too. They keep the latest date in sight, and then a finger pans.
function zoomKeys(plot, traces) {
  const dates = [...new Set(traces.flatMap((trace) => trace.x))];
  let shown = dates.length;
  function zoom(factor) {
    shown = Math.min(Math.max(Math.round(shown * factor), 6), dates.length);
    const isWhole = shown === dates.length;
    const isCategory = plot.layout.xaxis.type === "category";
    const kept = (isCategory ? dates : dates.sort()).slice(-shown);
    const wanted = new Set(kept);
    const values = traces
      .filter((trace) => !trace.base)
      .flatMap((trace) => ["y", "low", "high"].flatMap((name) => trace[name]?.filter((_, at) => wanted.has(trace.x[at])) ?? []))
      .filter(Number.isFinite);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const ranges = {
      "xaxis.range": isCategory ? [dates.length - shown - 0.5, dates.length - 0.5] : [kept[0], kept.at(-1)],
      "yaxis.range": [low - (high - low) / 20, high + (high - low) / 20],
    };
    const dragmode = plot.clientWidth < 600 ? !isWhole && "pan" : "zoom";
    Plotly.relayout(plot, { dragmode, ...(isWhole ? { "xaxis.autorange": true, "yaxis.autorange": true } : ranges) });
  }
  return ["+", "−"].map((textContent, place) => {
    const onclick = () => zoom(place ? 2 : 0.5);
    return Object.assign(document.createElement("button"), { textContent, ariaLabel: ZOOM[place], className: "zoom", onclick });
  });
}

// Plotly's own tooltip for a candle is in English.
function labelled(trace) {
  if (trace.type !== "candlestick") return trace;
  const lines = (at) => ["open", "high", "low", "close"].map((name, place) => `${trace.meta[place]} ${trace[name][at] ?? "-"}`);
  return { ...trace, hoverinfo: "text", text: trace.x.map((_, at) => lines(at).join("<br>")) };
}

async function draw({ plot, legend, menu, whose, figures, xs }) {
  const figure = structuredClone(figures[menu.selectedIndex] ?? figures[0] ?? { data: [] });
  const traces = figure.data.map((trace) => ("x" in trace ? { ...trace, x: xs[trace.x] } : trace)).map(labelled);
  const keys = traces.flatMap((trace, index) =>
    trace.name && trace.showlegend !== false && traces.length > 1 ? [keyFor(plot, traces, trace, index)] : [],
  );
  legend.replaceChildren(...keys);
  plot.parentNode.querySelector(".zooms").replaceChildren(...(isDated(traces) ? zoomKeys(plot, traces) : []));
  if (whose) whose.textContent = figures.length > 1 ? stock.value : "";
  const layout = layoutFor(figure.layout, traces, plot.clientWidth);
  // The one line that a chart gets later is a price to drag.
  const edits = { shapePosition: !layout.shapes };
  await Plotly.newPlot(plot, traces, layout, { responsive: true, displayModeBar: false, showTips: false, edits });
  plot.whenDrawn?.();
}

// One at a time, so that the top of the page shows while the rest is drawn. A closed chart waits until it is opened.
async function drawAll(chosen) {
  document.body.ariaBusy = ++drawing > 0;
  for (const chart of chosen.filter(({ plot }) => plot.offsetParent)) {
    await draw(chart);
    await new Promise((resume) => setTimeout(resume));
  }
  document.body.ariaBusy = --drawing > 0;
}

for (const menu of document.querySelectorAll("select")) {
  menu.onchange = () => drawAll(charts.filter((chart) => chart.menu === menu && chart.figures.length > 1));
}
drawAll(charts);
