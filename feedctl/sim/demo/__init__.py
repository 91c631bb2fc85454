"""The farm that `feedctl demo` runs: its virtual devices, its config and its past."""
