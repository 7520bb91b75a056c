// A price that is typed, slid or dragged on the chart, and the chance of touching it. The curves come with the page.
function probe(element) {
  const [typed, slider] = element.querySelectorAll("input");
  const curves = JSON.parse(element.dataset.curves);
  const close = Number(element.dataset.close);
  const plot = element.closest(".sheet, section").querySelector(".chart");
  const decimals = Math.round(-Math.log10(typed.step));
  const widest = curves.at(-1)[1];
  const likely = widest[0].filter((_, place) => widest[1][place] > 0.02);
  Object.assign(slider, { step: typed.step, min: likely[0].toFixed(decimals), max: likely.at(-1).toFixed(decimals) });

  function read([prices, chances], price) {
    const above = prices.findIndex((one) => one >= price);
    if (above <= 0) return above === 0 && prices[0] === price ? chances[0] : 0;
    const share = (price - prices[above - 1]) / (prices[above] - prices[above - 1]);
    return chances[above - 1] ** (1 - share) * chances[above] ** share;
  }

  function mark() {
    const price = typed.valueAsNumber;
    const line = { xref: "paper", x0: 0, x1: 1, y0: price, y1: price, line: { color: "#d97706", width: 2, dash: "dash" } };
    // The axis makes room for the line, unless a price that is half typed would flatten the candles.
    const include = price >= slider.min && price <= slider.max ? price : close;
    const axis = { "yaxis.autorange": true, "yaxis.autorangeoptions.include": [include * 0.997, include * 1.003] };
    if (plot.on) Plotly.relayout(plot, { shapes: price > 0 ? [{ type: "line", ...line }] : [], ...axis });
  }

  function update() {
    const price = (slider.value = typed.valueAsNumber);
    const texts = curves.map(([period, curve]) => {
      const chance = price === close ? 1 : read(curve, price);
      return `${period} ${chance < 0.01 ? "<1" : Math.round(100 * chance)}%`;
    });
    const move = `${price < close ? "" : "+"}${(100 * (price / close - 1)).toFixed(1)}%`;
    const parts = (price > 0 ? [move, ...texts] : []).map((textContent) => Object.assign(document.createElement("span"), { textContent }));
    element.querySelector("output").replaceChildren(...parts);
    mark();
  }

  function set(price) {
    typed.value = Number(price).toFixed(decimals);
    update();
  }

  typed.oninput = update;
  slider.oninput = () => set(slider.value);
  // The chart is drawn anew for each stock, which drops its listeners.
  plot.whenDrawn = () => {
    mark();
    plot.on("plotly_relayout", (change) => {
      const moved = change["shapes[0].y0"];
      if (moved !== undefined) set(moved === typed.valueAsNumber ? change["shapes[0].y1"] : moved);
    });
  };
  update();
}
