"""The config file. Unknown keys are errors, and units are in the names."""

from feedctl.config.farm import Config
from feedctl.config.load import load_config

__all__ = ["Config", "load_config"]
