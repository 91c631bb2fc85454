"""The one set of commands behind the CLI, MQTT and the page. Each is a checked request that can run itself."""

from collections.abc import Mapping

from pydantic import ValidationError

from feedctl.config.fields import Json, first_problem, suggestion
from feedctl.errors import BadValueError
from feedctl.service.commands import (
    checks,
    commission,
    feed_table,
    feeds,
    history,
    models,
    operate,
    plan,
    records,
    reports,
    saw,
    settings,
    stock,
    trace,
    treatments,
    undo,
)
from feedctl.service.commands.base import Command, Origin
from feedctl.service.farm import Farm

__all__ = ["COMMANDS", "Origin", "run_command"]

COMMANDS: dict[str, type[Command]] = {
    **operate.COMMANDS,
    **records.COMMANDS,
    **saw.COMMANDS,
    **feeds.COMMANDS,
    **treatments.COMMANDS,
    **reports.COMMANDS,
    **trace.COMMANDS,
    **stock.COMMANDS,
    **plan.COMMANDS,
    **feed_table.COMMANDS,
    **settings.COMMANDS,
    **undo.COMMANDS,
    **history.COMMANDS,
    **commission.COMMANDS,
    **checks.COMMANDS,
    **models.COMMANDS,
}


async def run_command(farm: Farm, verb: str, arguments: Mapping[str, object], origin: Origin) -> Json:
    """Runs a command. Raises FeedctlError with a message for the sender."""
    offered = {name: command for name, command in COMMANDS.items() if command.origin >= origin}
    if verb not in offered:
        raise BadValueError(f"there is no command {verb[:40]!r} here; {suggestion(verb[:40], offered)}")
    try:
        command = offered[verb].model_validate(arguments, context={"origin": origin})
    except ValidationError as error:
        raise BadValueError(first_problem(error)) from None
    await farm.ready.wait()
    if not isinstance(command, operate.Stop):
        await farm.settled.wait()
    try:
        return await command.run(farm)
    finally:
        for tank in farm.tanks.values() if command.changes else ():
            tank.update(farm.context.now())
            farm.publish(tank)
