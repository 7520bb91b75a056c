"""A small network, pretrained on whole markets, that forecasts a stock from its own daily bars."""
