"""Charts, as the plain data that plotly.js takes."""
