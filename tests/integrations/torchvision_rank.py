"""One of two ranks, which scores its share of the inputs in a folder and saves the evaluations."""

import pickle
import sys
from pathlib import Path

from torch import distributed

from boxscore.integrations.torchvision import CocoEvaluator

folder, rank = Path(sys.argv[1]), int(sys.argv[2])
truth, shares = pickle.loads((folder / "inputs.pickle").read_bytes())
distributed.init_process_group("gloo", (folder / "store").as_uri(), rank=rank, world_size=2)

evaluator = CocoEvaluator(truth, ["bbox", "segm"])
for image_id, output in shares[rank].items():
    evaluator.update({image_id: output})
evaluator.synchronize_between_processes()
evaluator.accumulate()
evaluator.summarize()

(folder / f"{rank}.pickle").write_bytes(pickle.dumps(evaluator.coco_eval))
distributed.destroy_process_group()
