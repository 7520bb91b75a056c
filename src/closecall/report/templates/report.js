const stock = document.getElementById("stock");

function draw() {
  for (const chart of document.querySelectorAll(".chart")) {
    const figures = JSON.parse(chart.nextElementSibling.textContent);
    const figure = figures[stock.selectedIndex] ?? figures[0];
    const layout = {
      margin: { l: 30, r: 50, t: 10, b: 30 },
      font: { family: "system-ui, sans-serif", color: "#475569" },
      legend: { orientation: "h", y: 1, yanchor: "bottom" },
      hovermode: "x unified",
      ...figure.layout,
    };
    Plotly.newPlot(chart, figure.data, layout, { responsive: true, displayModeBar: false });
  }
}

stock.addEventListener("change", draw);
draw();
