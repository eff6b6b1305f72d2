"""Character accuracy on synthetic scenes, in print and handwriting that training has not seen.

Needs Debian's fonts-liberation, fonts-crosextra-carlito, fonts-comic-neue and fonts-urw-base35.
"""

import subprocess
import sys

import numpy as np
from PIL import Image, ImageFont
from skimage.morphology import dilation, disk, skeletonize

from tests.studies.running import SHARED_DATA, TEMPORARY_DIRECTORY, print_row, run_quiet_sweep
from tests.vision.scoring import compute_character_accuracy
from tests.vision.synthetic_images import Scene, render_glyphs, render_scene

LINE_COUNT = 50
DIGITS_PER_LINE = 6
TRAIN_ROW_COUNT = 4000
FONTS = ("LiberationSans-Regular.ttf", "LiberationSerif-Regular.ttf", "Carlito-Regular.ttf")
FONTS += ("ComicNeue-Regular.otf", "URWBookman-Light.otf")
SCENES = {
    "plain": Scene(),
    "slope": Scene(skew=20),
    "shade": Scene(vignetting=0.8, background=(0.75, 0.6, 0.4), noise_std=0.03),
    "nearly touching": Scene(gap=0.02),
    "overlapping": Scene(gap=-0.04),
    "sprayed": Scene(spray_count=10, gap=0.6),
}


def upscale_handwritten_digit(pixels, *, thin):
    image = Image.fromarray(pixels.reshape(28, 28)).resize((112, 112), Image.Resampling.BICUBIC)
    if thin:
        image = Image.fromarray(np.uint8(255) * dilation(skeletonize(np.asarray(image) > 100), disk(2)))
    return image.crop(image.point(lambda level: 255 * (level > 40)).getbbox())


def measure_character_accuracy(result, lines, labels, scene):
    paths = [TEMPORARY_DIRECTORY / f"{seed}.png" for seed in range(len(lines))]
    for seed, (path, digits) in enumerate(zip(paths, lines, strict=True)):
        render_scene(digits, scene, seed).save(path)
    command = [sys.executable, "-m", "bpexp", "read", result.folder, *paths]
    printed = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    digits_by_path = dict(line.split("\t") for line in printed.splitlines())
    return compute_character_accuracy(labels, [digits_by_path.get(str(path), "") for path in paths])


def main():
    table = np.loadtxt(SHARED_DATA / "digits" / "mnist_5k.csv.gz", np.uint8, delimiter=",")
    table = np.random.default_rng(0).permutation(table)
    np.savetxt(TEMPORARY_DIRECTORY / "mnist.csv", table[:TRAIN_ROW_COUNT], "%d", ",")
    unseen = table[TRAIN_ROW_COUNT:][: LINE_COUNT * DIGITS_PER_LINE].reshape(LINE_COUNT, DIGITS_PER_LINE, -1)
    labels = ["".join(map(str, line[:, -1])) for line in unseen]

    fonts = [ImageFont.truetype(name, 120) for name in FONTS]
    printed = [list(render_glyphs(label, fonts[index % len(fonts)])) for index, label in enumerate(labels)]
    written = [[upscale_handwritten_digit(digit[:-1], thin=False) for digit in line] for line in unseen]
    thinned = [[upscale_handwritten_digit(digit[:-1], thin=True) for digit in line] for line in unseen]

    mnist_result = run_quiet_sweep(f"data.path={TEMPORARY_DIRECTORY / 'mnist.csv'}", "data.image=[28,28]")
    datasets = [
        (run_quiet_sweep("data=printed_digits"), printed),
        (mnist_result, written),
        (mnist_result, thinned),
    ]
    print_row("Scene", "Print", "Handwriting", "Ballpoint")
    for name, scene in SCENES.items():
        print_row(
            name,
            *(
                f"{measure_character_accuracy(result, lines, labels, scene):.0%}"
                for result, lines in datasets
            ),
        )
