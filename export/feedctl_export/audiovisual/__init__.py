"""MAVC-XAI: how strongly the fish feed, or any other label, from a frame and its sound."""
