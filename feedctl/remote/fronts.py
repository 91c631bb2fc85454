"""Every way in and out of the daemon. One that the config has no use for is not even imported."""

from contextlib import AbstractAsyncContextManager, nullcontext

from feedctl.control.alarms import BOARD, AlarmKind
from feedctl.remote.api import local_api
from feedctl.service.daemon import Front
from feedctl.service.farm import Farm


def mqtt(farm: Farm) -> AbstractAsyncContextManager[None]:
    if farm.config.mqtt is None:
        farm.station.alarms.clear(BOARD, AlarmKind.BROKER)
        return nullcontext()
    from feedctl.remote.mqtt.bridge import bridge

    return bridge(farm)


FRONTS: list[Front] = [local_api, mqtt]
