"""How much a tank is to be fed: its stock, its growth, its intake and the day's figures."""
