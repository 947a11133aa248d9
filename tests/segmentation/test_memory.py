"""Peak memory on 96 threads is under twice that on 2."""

import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc/self/status")

PROGRAM = """
import numpy as np, boxscore
boxscore.set_num_threads({threads})
rng = np.random.default_rng(0)
{code}
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""

MANY_CLASSES = "maps = rng.integers(0, 847, (96, 32, 64), np.int16).repeat(16, 1).repeat(8, 2)\n"


def check_peak_memory(code, folder=None):
    def peak(threads):
        program = PROGRAM.format(threads=threads, code=code)
        return int(subprocess.check_output([sys.executable, "-c", program], cwd=folder))

    assert peak(96) < 2 * peak(2)


def test_arrays_and_their_intervals():
    check_peak_memory(MANY_CLASSES + "boxscore.mean_iou(maps, maps, num_classes=847).intervals()")


def test_streaming():
    check_peak_memory(MANY_CLASSES + "m = boxscore.MeanIoU(847); m.update(maps, maps); m.compute()")


def test_noisy_panoptic_maps():
    check_peak_memory(
        "pred, target = rng.integers(1, 150, (2, 3000, 3000), np.uint8)\n"
        "records = [{'id': i, 'category_id': 1} for i in range(1, 150)]\n"
        "boxscore.panoptic_quality(pred, target, pred_segments=records, target_segments=records,"
        " categories=[{'id': 1, 'isthing': 1}])"
    )


def write_copies(folder, pixels, count=60):
    folder.mkdir()
    Image.fromarray(pixels).save(folder / "0.png")
    for index in range(1, count):
        (folder / f"{index}.png").write_bytes((folder / "0.png").read_bytes())


@pytest.mark.parametrize(("classes", "shape"), [(19, (1024, 2048)), (847, (256, 256))])
def test_folders(tmp_path, classes, shape):
    dtype = np.uint8 if classes < 256 else np.uint16
    write_copies(tmp_path / "maps", np.ones(shape, dtype))
    code = f"boxscore.mean_iou_from_folders('maps', 'maps', num_classes={classes})"
    check_peak_memory(code, tmp_path)


def test_panoptic_files(tmp_path):
    write_copies(tmp_path / "maps", np.full((800, 1200, 3), [1, 0, 0], np.uint8))
    segments = [{"id": 1, "category_id": 1}]
    annotations = [
        {"image_id": i, "file_name": f"{i}.png", "segments_info": segments} for i in range(60)
    ]
    content = {"annotations": annotations, "categories": [{"id": 1, "isthing": 1}]}
    (tmp_path / "maps.json").write_text(json.dumps(content))
    check_peak_memory("boxscore.panoptic_quality_from_files('maps.json', 'maps.json')", tmp_path)
