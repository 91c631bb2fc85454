"""`feedctl classify` and `feedctl explain`."""

import os
import sys
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer

from feedctl.cli.common import JsonOption, print_json, print_table
from feedctl.errors import BadValueError, FeedctlError

if TYPE_CHECKING:
    from feedctl.inference.classifier import Classifier

ModelArgument = Annotated[str, typer.Argument(help="hunger or audiovisual.")]
FilesArgument = Annotated[list[Path], typer.Argument(help="Pictures, video clips or sounds.")]


def classify(
    model: ModelArgument,
    files: FilesArgument,
    onnx: Annotated[Path | None, typer.Option(help="A model of your own. Default: the shipped one.")] = None,
    pair: Annotated[bool, typer.Option("--pair", help="Judge x.jpg or x.mp4 together with x.wav.")] = False,
    json: JsonOption = False,
) -> None:
    """Run a camera or sound model on files. A long recording gets the mean of its pieces."""
    _quieten_opencv()
    from feedctl.inference.classifier import Classifier

    classifier = Classifier.load(model, onnx)
    answers, failed = [], False
    for file in files:
        try:
            together = [each for each in files if each.stem == file.stem] if pair else [file]
            answers.append({"file": str(file), **_answer(classifier, *_image_and_sound(together))})
        except FeedctlError as error:
            if len(files) == 1:
                raise
            print(f"feedctl: {error}", file=sys.stderr)
            failed = True
    if json:
        print_json(answers)
    elif answers:
        print_table(["File", "Label", "Probabilities"], map(_row, answers))
    raise typer.Exit(failed)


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
    """Draw the parts of a picture and a sound that a model's answer rests on."""
    _quieten_opencv()
    from feedctl.analysis.charts import check_chart_path
    from feedctl.analysis.media_files import read_pieces
    from feedctl.cli.train import training_extra
    from feedctl.inference.classifier import check_name
    from feedctl.inference.media import Hearing
    from feedctl.inference.session import shipped

    check_name(model)
    check_chart_path(out)
    if out.resolve() in (file.resolve() for file in files):
        raise BadValueError(f"{out} is one of the inputs. Give another --out.")
    image, sound = _image_and_sound(files)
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


def _quieten_opencv() -> None:
    """Its own words about a damaged file would come ahead of ours."""
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")


def _image_and_sound(files: list[Path]) -> tuple[Path | None, Path | None]:
    from feedctl.analysis.media_files import Medium, medium_of

    sounds = {file for file in files if medium_of(file) is Medium.SOUND}
    images = set(files) - sounds
    if len(images) > 1 or len(sounds) > 1:
        raise BadValueError(f"{', '.join(map(str, files))}: one picture or clip goes with one sound.")
    return next(iter(images), None), next(iter(sounds), None)


def _answer(classifier: "Classifier", image: Path | None, sound: Path | None) -> dict[str, object]:
    from feedctl.analysis.media_files import read_pieces
    from feedctl.inference.media import Hearing

    name = classifier.model.card.model
    if not ((image and classifier.sees) or (sound and classifier.hears)):
        raise BadValueError(
            f"{image or sound}: this {name} model takes only {'pictures' if sound else 'sound'}."
        )
    pieces = (piece.usable() for piece in read_pieces(image, sound, (classifier.hearing or Hearing()).clip_s))
    each = [
        classifier(piece.frame, piece.sound) for piece in pieces if classifier.takes(piece.frame, piece.sound)
    ]
    if not each:
        return {
            "label": None,
            "probabilities": {},
            "input": "dark" if image and classifier.sees else "silent",
        }
    mean = {label: fmean(one[label] for one in each) for label in classifier.labels}
    return {"label": max(mean, key=mean.__getitem__), "probabilities": mean}


def _row(answer: dict[str, object]) -> list[object]:
    probabilities = answer["probabilities"]
    assert isinstance(probabilities, dict)
    likeliest = sorted(probabilities.items(), key=lambda item: -item[1])[:4]
    words = ", ".join(f"{label} {p:.0%}" for label, p in likeliest)
    return [answer["file"], answer["label"], words or f"not classified: {answer['input']}"]
