"""Put a trained model on the shipped network's operating point, without training it again."""

import sys
from pathlib import Path

import click

from beepi.classifiers.interface import BEE_CLASSES
from beepi.classifiers.loading import DEFAULT_MODEL, load_classifier, model_path
from beepi.cli.exits import complain, exit_status
from beepi.cli.options import PATH
from beepi.errors import BeepiError, ModelError
from beepi.system.files import os_errors, write_whole
from beepi.training.calibration import matching_line, recalibrated
from beepi.training.scenes.dataset import calibration_crops


@click.command(help=__doc__, context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("model")
@click.option("--data", metavar="DIR", type=PATH, required=True, help="The stills that it was trained on.")
@click.option("--out", metavar="FILE", type=PATH, required=True, help="Gets the calibrated model.")
def main(model: str, data: Path, out: Path) -> None:
    try:
        classifier, network = load_classifier(model), load_classifier(DEFAULT_MODEL)
        if (classifier.input, classifier.classes) != (network.input, BEE_CLASSES):
            raise ModelError(f"{model}: its input or its classes are not those of {DEFAULT_MODEL}")
        slope, offset = matching_line(classifier, network, calibration_crops(data, network.input))
        calibrated = recalibrated(model_path(model).read_bytes(), slope, offset)
        with os_errors(out):
            write_whole(out, calibrated)
    except BeepiError as error:
        complain(str(error))
        sys.exit(exit_status(error))
    click.echo(f"log-odds times {slope:.3f}, plus {offset:.3f}: {out}")


if __name__ == "__main__":
    main()
