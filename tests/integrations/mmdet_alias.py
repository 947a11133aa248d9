"""Run mmdet's own `CocoMetric` under the alias on the inputs in a folder, and save its figures."""

import pickle
import sys
from pathlib import Path

import boxscore
from integrations.mmdet_setup import require_mmdet

boxscore.install_as_pycocotools()
require_mmdet()

from mmdet.datasets.api_wrappers import COCOeval  # noqa: E402
from mmdet.evaluation import CocoMetric  # noqa: E402

assert COCOeval.__module__.startswith("boxscore")
folder = Path(sys.argv[1])
classes, samples, variants = pickle.loads((folder / "inputs.pickle").read_bytes())
figures = []
for options in variants:
    metric = CocoMetric(**options)
    metric.dataset_meta = {"classes": classes}
    metric.process({}, samples)
    figures.append(metric.evaluate(len(samples)))
(folder / "figures.pickle").write_bytes(pickle.dumps(figures))
