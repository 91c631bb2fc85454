"""The policies, which decide how much of a meal to give. `base.py` has their interface and their registry."""
