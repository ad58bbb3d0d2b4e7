import cv2
import numpy as np
import pytest

from beepi.classifiers import load_classifier
from beepi.errors import DataError
from beepi.training.hornets import run
from beepi.vision.frame import Frame
from beepi.vision.hornet_crops import HORNET_INPUT, as_crops, insect_crops, insect_picture


def write_stills(folder, seed, hornets=True):
    """Red discs are hornets, and grey ones bees."""
    folder.mkdir(parents=True)
    rng, lines = np.random.default_rng(seed), ["file,label,x0,y0,x1,y1"]
    for number in range(60):
        image = np.full((120, 320, 3), rng.integers(150, 230), np.uint8)
        for label, x, colour in [("bee", 60, (60, 60, 60)), ("hornet", 250, (0, 0, 200))][: 1 + hornets]:
            cv2.circle(image, (x, 60), 18, colour, -1)
            lines.append(f"{number}.png,{label},{x - 20},40,{x + 20},80")
        cv2.imwrite(str(folder / f"{number}.png"), image)
    (folder / "boxes.csv").write_text("\n".join(lines))


def test_it_learns_and_scores_itself_on_a_source_that_was_held_out(tmp_path, one_cpu_thread):
    for seed, name in enumerate("ab"):
        write_stills(tmp_path / "data" / name, seed)
    lines = run(tmp_path / "data", tmp_path / "run", ["b"], crops=2000, epochs=4, seed=0)
    assert lines[0] == "b: 60 of 60 hornets and 0 of 60 bees are taken for hornets"
    assert load_classifier(tmp_path / "run").input == HORNET_INPUT


def test_stills_without_hornets_are_refused(tmp_path):
    write_stills(tmp_path / "data/a", 0, hornets=False)
    with pytest.raises(DataError, match="labelled hornet"):
        run(tmp_path / "data", tmp_path / "run", [], crops=400, epochs=1, seed=0)


@pytest.mark.parametrize("seed", range(5))
def test_counting_cuts_what_training_cuts_also_at_the_edge(seed):
    rng = np.random.default_rng(seed)
    image = cv2.resize(rng.integers(60, 200, (12, 16, 3), np.uint8), (320, 240))
    centre, length = complex(rng.uniform(0, 320), rng.uniform(0, 240)), rng.uniform(20, 120)
    counted = insect_crops([(Frame.from_bgr(image), centre, length)])
    assert np.abs(counted - as_crops([insect_picture(image, centre, length)]).astype(int)).mean() < 1
