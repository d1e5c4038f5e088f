"""Finding the decisions that cost a bot the most, and the habits behind them."""
