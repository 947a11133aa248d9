"""`CocoEvaluator` gives the figures of pycocotools on the records that the original would make."""

import copy
import io
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="needs torch")

import faster_coco_eval  # noqa: E402
import pycocotools.coco  # noqa: E402
from faster_coco_eval.utils.pytorch import FasterCocoEvaluator  # noqa: E402

from boxscore import InputError, InputWarning, cocoapi  # noqa: E402
from boxscore.integrations.torchvision import CocoEvaluator  # noqa: E402
from detection import reference  # noqa: E402
from integrations.model_outputs import run, validation_set, write_json  # noqa: E402

# faster-coco-eval's conversion of masks gives this warning for each.
pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")

IOU_TYPES = ["bbox", "segm", "keypoints"]
LIBRARIES = {
    "pycocotools": pycocotools.coco.COCO,
    "faster-coco-eval": faster_coco_eval.COCO,
    "boxscore": cocoapi.COCO,
}


def indexed(truth, dataset_class=pycocotools.coco.COCO):
    dataset = dataset_class()
    dataset.dataset = copy.deepcopy(truth)
    dataset.createIndex()
    return dataset


def original_records(outputs, iou_type):
    """Convert with faster-coco-eval's evaluator, which converts as torchvision's does."""
    return FasterCocoEvaluator(faster_coco_eval.COCO(), []).prepare(outputs, iou_type)


def expected(truth, outputs, iou_type="bbox", **params):
    records = original_records(outputs, iou_type)
    return reference.pycocotools(truth, records, iou_type, imgIds=list(outputs), **params)


def assert_same(evaluation, reference_evaluation):
    np.testing.assert_array_equal(evaluation.stats, reference_evaluation.stats)
    for table in "precision", "recall", "scores":
        np.testing.assert_array_equal(evaluation.eval[table], reference_evaluation.eval[table])


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("iou_type", IOU_TYPES)
@pytest.mark.parametrize("seed", range(2))
def test_figures_equal_those_of_pycocotools(seed, iou_type, library, tmp_path):
    truth, outputs = validation_set(seed, iou_type)
    dataset = LIBRARIES[library](write_json(tmp_path / "truth.json", truth))
    evaluations = run(CocoEvaluator(dataset, ("bbox", iou_type)), outputs, batch_size=seed + 1)
    for name in "bbox", iou_type:
        assert_same(evaluations[name], expected(truth, outputs, name))
    assert evaluations[iou_type].stats[0] > 0
    assert dataset.dataset == truth


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64", "int64"])
def test_sides_are_rounded_to_the_type_of_the_boxes(dtype):
    truth, outputs = validation_set(3)
    generator = torch.Generator().manual_seed(0)
    for output in outputs.values():
        noise = torch.rand(output["boxes"].shape, generator=generator, dtype=torch.float64)
        output["boxes"] = (output["boxes"] + noise).to(getattr(torch, dtype))
    evaluator = CocoEvaluator(indexed(truth), ["bbox"])
    assert evaluator.prepare(outputs, "bbox") == original_records(outputs, "bbox")
    assert_same(run(evaluator, outputs)["bbox"], expected(truth, outputs))


@pytest.mark.parametrize("iou_type", IOU_TYPES)
def test_records_and_matches_can_be_read(iou_type):
    truth, outputs = validation_set(4, iou_type)
    evaluator = CocoEvaluator(indexed(truth), [iou_type])
    assert evaluator.prepare(outputs, iou_type) == original_records(outputs, iou_type)

    evaluation, original = run(evaluator, outputs)[iou_type], expected(truth, outputs, iou_type)
    for name in "area", "score", "image_id":
        values = [record[name] for record in evaluation.cocoDt.dataset["annotations"]]
        assert values == [record[name] for record in original.cocoDt.dataset["annotations"]]
    np.testing.assert_equal(
        [record and record["dtMatches"] for record in evaluation.evalImgs],
        [record and record["dtMatches"] for record in original.evalImgs],
    )


def test_only_the_images_that_were_seen_count():
    truth, outputs = validation_set(5)
    seen = dict(list(outputs.items())[:7])
    seen[next(iter(seen))] = {}
    evaluator = CocoEvaluator(indexed(truth), ["bbox"])
    assert_same(run(evaluator, seen)["bbox"], expected(truth, seen))
    assert evaluator.img_ids == list(seen)
    assert evaluator.coco_eval["bbox"].params.imgIds == sorted(seen)


@pytest.mark.parametrize("iou_type", IOU_TYPES)
def test_a_model_that_detects_nothing_scores_zero(iou_type):
    truth, outputs = validation_set(5, iou_type)
    nothing = {image: {key: value[:0] for key, value in o.items()} for image, o in outputs.items()}
    assert run(CocoEvaluator(indexed(truth), [iou_type]), nothing)[iou_type].stats[0] == 0


def test_text_ids():
    truth, outputs = validation_set(6)
    for image in truth["images"]:
        image["id"] = f"frame {image['id']}"
    for annotation in truth["annotations"]:
        annotation["image_id"] = f"frame {annotation['image_id']}"
    outputs = {f"frame {image_id}": output for image_id, output in outputs.items()}
    evaluations = run(CocoEvaluator(indexed(truth), ["bbox"]), outputs)
    assert_same(evaluations["bbox"], expected(truth, outputs))


def test_params_that_are_set_before_the_loop_apply():
    truth, outputs = validation_set(7, "keypoints")
    params = {"kpt_oks_sigmas": np.full(17, 0.02), "iouThrs": np.array([0.1, 0.5, 0.75])}
    evaluator = CocoEvaluator(indexed(truth), ["keypoints"])
    vars(evaluator.coco_eval["keypoints"].params).update(params)
    evaluation = run(evaluator, outputs)["keypoints"]
    assert_same(evaluation, expected(truth, outputs, "keypoints", **params))


def test_pooled_categories():
    truth, outputs = validation_set(7)
    evaluations = run(CocoEvaluator(indexed(truth), ["bbox"], useCats=False), outputs)
    assert_same(evaluations["bbox"], expected(truth, outputs, useCats=0))


def test_the_first_predictions_of_an_image_count_and_are_copied():
    truth, outputs = validation_set(8)
    evaluator, reused = CocoEvaluator(indexed(truth), ["bbox"]), copy.deepcopy(outputs)
    evaluator.update(reused)
    for output in reused.values():
        output["boxes"] += 9
        output["scores"] *= -1
    assert_same(run(evaluator, reused)["bbox"], expected(truth, outputs))


def test_a_second_epoch_needs_cleanup():
    truth, outputs = validation_set(9)
    evaluator = CocoEvaluator(indexed(truth), ["bbox"])
    run(evaluator, {image_id: {} for image_id in outputs})
    with pytest.warns(InputWarning, match=r"call cleanup\(\) first"):
        evaluator.update(outputs)
    evaluator.cleanup()
    assert_same(run(evaluator, outputs)["bbox"], expected(truth, outputs))


def test_accumulate_scores_all_batches_without_synchronizing():
    truth, outputs = validation_set(9)
    evaluator = CocoEvaluator(indexed(truth), ["bbox"])
    for image_id, output in outputs.items():
        evaluator.update({image_id: output})
    evaluator.accumulate()
    evaluator.summarize()
    assert_same(evaluator.coco_eval["bbox"], expected(truth, outputs))


def test_curves_and_the_evaluator_can_be_saved():
    truth, outputs = validation_set(10)
    evaluator = CocoEvaluator(indexed(truth), ["bbox"])
    evaluation, file = run(evaluator, outputs)["bbox"], io.BytesIO()
    assert_same(pickle.loads(pickle.dumps(evaluator)).coco_eval["bbox"], evaluation)
    torch.save(evaluation.eval, file)
    saved = torch.load(io.BytesIO(file.getvalue()), weights_only=False)
    assert saved.keys() == expected(truth, outputs).eval.keys()
    assert saved["params"].imgIds == sorted(outputs)
    np.testing.assert_array_equal(saved["precision"], evaluation.eval["precision"])


@pytest.mark.parametrize("method", ["prepare", "prepare_for_coco_detection"])
def test_an_overriding_conversion_is_called(method):
    def confident_only(self, *arguments):
        records = getattr(CocoEvaluator, method)(self, *arguments)
        return [record for record in records if record["score"] > 0.5]

    truth, outputs = validation_set(11)
    subclass = type("Subclass", (CocoEvaluator,), {method: confident_only})
    confident = {
        image_id: {key: value[output["scores"] > 0.5] for key, value in output.items()}
        for image_id, output in outputs.items()
    }
    assert_same(
        run(subclass(indexed(truth), ["bbox"]), outputs)["bbox"], expected(truth, confident)
    )


def test_a_box_that_is_not_finite_is_a_false_positive():
    truth, outputs = validation_set(12)
    output = max(outputs.values(), key=lambda each: len(each["boxes"]))
    output["boxes"][0] = torch.tensor([900, 900, 901, 901])
    far_away = expected(truth, outputs)
    output["boxes"][0, 2] = torch.nan
    with pytest.warns(InputWarning, match="NaN or infinite"):
        assert_same(run(CocoEvaluator(indexed(truth), ["bbox"]), outputs)["bbox"], far_away)


@pytest.mark.parametrize(
    ("prediction", "message"),
    [
        ({"scores": [1], "labels": [1]}, r"predictions\[7\]: the key 'boxes' is missing"),
        ({"boxes": [[0, 0, 1]], "scores": [1], "labels": [1]}, r"boxes must have shape \(1, 4\)"),
        ([0, 0, 1, 1], "a prediction must be a dict, got list"),
    ],
)
def test_a_malformed_batch_is_an_error_and_is_not_kept(prediction, message):
    evaluator = CocoEvaluator(cocoapi.COCO(), ["bbox"])
    with pytest.raises(InputError, match=message):
        evaluator.update({1: {}, 7: prediction})
    assert evaluator.img_ids == []


def test_an_unknown_image_is_an_error():
    truth, outputs = validation_set(13)
    outputs[-5] = max(outputs.values(), key=lambda each: len(each["boxes"]))
    with pytest.raises(AssertionError, match="image_id -5 is not among the images"):
        run(CocoEvaluator(indexed(truth), ["bbox"]), outputs)


def test_two_ranks_with_a_repeated_image(tmp_path):
    """Both get the one-process figures, and the first rank's copy of the repeated image counts."""
    truth, outputs = validation_set(14, "segm", images=7)
    image_ids = list(outputs)
    shares = [{key: outputs[key] for key in image_ids[rank::2]} for rank in range(2)]
    shares[1][image_ids[0]] = outputs[image_ids[1]]
    (tmp_path / "inputs.pickle").write_bytes(pickle.dumps((indexed(truth), shares)))

    script = Path(__file__).with_name("torchvision_rank.py")
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    ranks = [
        subprocess.Popen([sys.executable, script, tmp_path, str(rank)], env=environment)
        for rank in range(2)
    ]
    try:
        assert [process.wait(timeout=300) for process in ranks] == [0, 0]
    finally:
        for process in ranks:
            process.kill()
    for rank in range(2):
        for iou_type, evaluation in pickle.loads(
            (tmp_path / f"{rank}.pickle").read_bytes()
        ).items():
            assert_same(evaluation, expected(truth, outputs, iou_type))
