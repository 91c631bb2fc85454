"""What the models may say, how they are scored, and when they may move feed."""
