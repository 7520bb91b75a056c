"""From sound bars to true returns, across splits and dividends."""
