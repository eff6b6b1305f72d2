"""`bpexp read`."""

import glob
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from bpexp.cli.command import define_command, report_command_progress
from bpexp.cli.invocation import ExitCode, Invocation
from bpexp.cli.parameters import add_argument, add_option, add_run_argument
from bpexp.common.log import get_logger
from bpexp.errors import InputError
from bpexp.i18n import translate

if TYPE_CHECKING:
    from bpexp.common.arrays import FloatArray
    from bpexp.evaluation.sweep_model import SweepModel
    from bpexp.vision.image_operations import ImageArray

logger = get_logger(__name__)


@define_command(
    "read",
    summary=translate("Read the digits in images."),
    description=translate(
        "It prints a line for each image. If one cannot be read, the others still are, and the exit code "
        "is 2."
    ),
    examples=['read latest "scans/*.png" --stages stages'],
)
@add_run_argument
@add_argument(
    "image_patterns",
    nargs=-1,
    required=True,
    metavar="IMAGE...",
    description=translate("image files, or patterns such as *.png"),
)
@add_option(
    "--stages",
    "stage_directory",
    type=Path,
    metavar="DIR",
    description=translate("save an image of each processing stage here"),
)
def run_read_command(
    invocation: Invocation, run: str, image_patterns: Sequence[str], stage_directory: Path | None
) -> ExitCode:
    with report_command_progress("read"):
        return _recognise_and_print_digits(invocation.load_model(run), image_patterns, stage_directory)


def _recognise_and_print_digits(
    sweep_model: SweepModel, image_patterns: Sequence[str], stage_directory: Path | None
) -> ExitCode:
    from bpexp.models.calibration import normalise_class_scores
    from bpexp.storage.output_path import ProtectedFiles
    from bpexp.vision.recognition import read_digits_from_image
    from bpexp.vision.stage_images import StageImageWriter

    model = sweep_model.ensemble
    preprocessor = model.image_preprocessor
    if preprocessor is None:
        raise InputError(
            translate(
                "{sweep} was not trained on images. Train first, with data=printed_digits or "
                'data.path=FILE "data.image=[28,28]".',
                sweep=sweep_model.directory.name,
            )
        )

    def classify_images(images: ImageArray) -> FloatArray:
        # The calibration is skipped: it was fitted to complete digits, and segmentation scores fragments too.
        return normalise_class_scores(model.predict_raw_from_table(preprocessor.extract_features(images)))

    image_names = list(_expand_patterns(image_patterns))
    stage_writer = None
    if stage_directory:
        protected_files = ProtectedFiles(sweep_model.directory, map(Path, image_names))
        stage_writer = StageImageWriter(
            stage_directory, preprocessor.settings, protected_files.validate_output
        )
    exit_code = ExitCode.SUCCESS
    for image_name in image_names:
        try:
            image_path = Path(image_name).expanduser()
            result = read_digits_from_image(
                image_path, preprocessor.settings, classify_images, model.class_names
            )
            print(f"{image_name}\t{result.text}", flush=True)
            for warning in result.warnings:
                logger.warning("%s: %s", image_name, warning)
            if stage_writer:
                stage_writer.save(result.segmentation, image_path.stem)
        except InputError as error:
            logger.error("%s: %s", image_name, error)
            exit_code = ExitCode.INVALID_INPUT
    return exit_code


def _expand_patterns(patterns: Sequence[str]) -> Iterator[str]:
    """Yield each pattern's matches, or else the pattern itself. Windows shells do not expand `*.png`."""
    for pattern in patterns:
        if Path(pattern).exists():
            yield pattern
        else:
            escaped_pattern = str(Path(pattern).expanduser()).replace("[", "[[]")
            matches = glob.glob(escaped_pattern)  # noqa: PTH207 (Path.glob takes no absolute pattern)
            yield from sorted(matches) or [pattern]
