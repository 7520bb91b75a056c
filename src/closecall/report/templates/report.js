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

function layoutFor({ xaxis = {}, yaxis = {}, ...rest } = {}, traces, width) {
  const axis = { gridcolor: "#eef2f6", zerolinecolor: "#cbd5e1", automargin: true, ticklabelstandoff: 4, fixedrange: width < 600 };
  const titled = (one) => (one.title?.text ? { title: { ...one.title, standoff: 8, font: { size: 12 } } } : {});
  const isDated = /^\d{4}-\d\d-\d\d/.test(traces[0]?.x?.[0]);
  const dates = isDated ? { showgrid: false, tickangle: 0, nticks: Math.max(3, Math.floor(width / 130)) } : {};
  if (isDated && xaxis.type === "category") {
    const all = [...new Set(traces.flatMap((trace) => trace.x))];
    const step = Math.ceil(all.length / dates.nticks);
    dates.tickvals = all.filter((_, place) => place % step === Math.floor(step / 2));
    dates.ticktext = dates.tickvals.map((date) => date.replace(" ", "<br>"));
  } else if (isDated) {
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

function draw({ plot, legend, menu, whose, figures, xs }) {
  const figure = structuredClone(figures[menu.selectedIndex] ?? figures[0] ?? { data: [] });
  const traces = figure.data.map((trace) => ("x" in trace ? { ...trace, x: xs[trace.x] } : trace));
  const keys = traces.flatMap((trace, index) =>
    trace.name && trace.showlegend !== false && traces.length > 1 ? [keyFor(plot, traces, trace, index)] : [],
  );
  legend.replaceChildren(...keys);
  if (whose) whose.textContent = figures.length > 1 ? stock.value : "";
  const layout = layoutFor(figure.layout, traces, plot.clientWidth);
  return Plotly.newPlot(plot, traces, layout, { responsive: true, displayModeBar: false, showTips: false });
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
