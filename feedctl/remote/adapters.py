"""Lists the daemon's adapters. Each does nothing unless the config uses it."""

from contextlib import AbstractAsyncContextManager, nullcontext

from feedctl.control.alarms import BOARD, AlarmKind
from feedctl.remote.api import local_api
from feedctl.remote.page.server import page
from feedctl.remote.webhook import webhook
from feedctl.service.daemon import Adapter
from feedctl.service.farm import Farm


def mqtt(farm: Farm) -> AbstractAsyncContextManager[None]:
    if farm.config.mqtt is None:
        farm.context.alarms.clear(BOARD, AlarmKind.BROKER)
        return nullcontext()
    from feedctl.remote.mqtt.bridge import bridge  # paho, only where there is a broker

    return bridge(farm)


ADAPTERS: list[Adapter] = [local_api, mqtt, webhook, page]
