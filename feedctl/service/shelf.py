"""The model files, each opened once however many tanks use it."""

from feedctl.inference.session import Model, load_model


class Shelf:
    def __init__(self) -> None:
        self._opened: dict[str, Model] = {}

    def open(self, name: str) -> Model:
        if name not in self._opened:
            self._opened[name] = load_model(name)
        return self._opened[name]
