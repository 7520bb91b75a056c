"""Trading on forecasts, one stock at a time or as a ranked portfolio, under each market's rules and costs."""
