"""The page that the daemon serves, for a phone beside the tanks."""
