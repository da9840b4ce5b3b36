"""The one way from a panel and a predictor to fills: rules, windows and live rows."""
