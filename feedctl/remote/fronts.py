"""Every way in and out of the daemon. Each does nothing where the config has no use for it."""

from feedctl.remote.api import local_api
from feedctl.service.daemon import Front

FRONTS: list[Front] = [local_api]
