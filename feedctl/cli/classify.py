"""`feedctl classify` and `feedctl explain`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from feedctl.cli.common import (
    DEFAULT_CONFIG,
    ConfigOption,
    InstalledOption,
    InstalledTankOption,
    JsonOption,
    installed_file,
    print_json,
    print_table,
)
from feedctl.errors import BadValueError, FeedctlError

ModelArgument = Annotated[str, typer.Argument(help="hunger or audiovisual.")]


def classify(
    model: ModelArgument,
    files: Annotated[list[Path], typer.Argument(help="Pictures, video clips or sounds.")],
    onnx: Annotated[Path | None, typer.Option(help="A model of your own. Default: the shipped one.")] = None,
    installed: InstalledOption = False,
    tank: InstalledTankOption = None,
    pair: Annotated[bool, typer.Option("--pair", help="Judge x.jpg or x.mp4 together with x.wav.")] = False,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Run a camera or sound model on files. A long recording gets the mean of its pieces."""
    from feedctl.analysis.classify import Answer, answer_for, partners
    from feedctl.inference.classifier import Classifier, check_name

    if installed or tank:
        if onnx:
            raise BadValueError("Give --onnx or --installed, not both.")
        check_name(model)
        onnx = installed_file(config, model, tank)
    classifier, together = Classifier.load(model, onnx), partners(files) if pair else {}
    answers: list[tuple[Path, Answer]] = []
    for file in files:
        try:
            answers.append((file, answer_for(classifier, together.get(file, [file]))))
        except FeedctlError as error:
            if len(files) == 1:
                raise
            print(f"feedctl: {error}", file=sys.stderr)
    if json:
        print_json([{"file": str(file), **answer.as_json()} for file, answer in answers])
    elif answers:
        print_table(
            ["File", "Label", "Probabilities"], [(file, one.label, one.words) for file, one in answers]
        )
    raise typer.Exit(len(answers) < len(files))


def explain(
    model: ModelArgument,
    files: Annotated[list[Path], typer.Argument(help="A picture or a video clip, a sound, or one of each.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The picture to write.")] = Path("explanation.png"),
    label: Annotated[
        str | None, typer.Option(help="Show what speaks for this label, not for the answer.")
    ] = None,
    weights: Annotated[
        Path | None, typer.Option(help="A .safetensors file. Default: the shipped one.")
    ] = None,
) -> None:
    """Draw what a camera or sound model's answer rests on."""
    from feedctl.analysis.charts import check_chart_path
    from feedctl.analysis.media_files import image_and_sound, read_pieces
    from feedctl.cli.train import training_extra
    from feedctl.inference.classifier import check_name
    from feedctl.inference.media import Hearing
    from feedctl.inference.session import shipped

    check_name(model)
    check_chart_path(out)
    if out.resolve() in (file.resolve() for file in files):
        raise BadValueError(f"{out} is one of the inputs. Give another --out.")
    image, sound = image_and_sound(files)
    with training_extra():
        from feedctl_export.media.explain import Explainer

    explainer = Explainer(model, weights or shipped(model, ".safetensors"))
    pieces = [each.usable() for each in read_pieces(image, sound, (explainer.hearing or Hearing()).clip_s)]
    if not (pieces := [piece for piece in pieces if piece.frame is not None or piece.sound]):
        raise BadValueError(
            f"{files[0]} is {'dark' if image else 'silent'}, so there is no answer to explain."
        )
    piece = pieces[len(pieces) // 2]
    explanation = explainer.explain(piece, label)
    explainer.draw(piece, explanation, out)
    print(f"{explanation.label} ({explanation.probability:.0%}). Wrote {out}.")
