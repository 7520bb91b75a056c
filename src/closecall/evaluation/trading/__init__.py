"""What the single-stock backtest and the ranked portfolio share: settings, prices, the ledger and its figures."""
