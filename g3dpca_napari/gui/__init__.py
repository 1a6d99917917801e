"""The dock, the canvas and the jobs behind them."""
