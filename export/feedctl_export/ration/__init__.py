"""FO-DEMST, which forecasts what a tank will eat today."""
