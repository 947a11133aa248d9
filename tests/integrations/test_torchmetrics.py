"""Ordinary torchmetrics code, which must give the same on our class as on torchmetrics' own."""

import copy
import io
import json
import os
import pickle
import subprocess
import sys
import warnings
from functools import cache
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")
torchmetrics = pytest.importorskip("torchmetrics")
pytest.importorskip("torchvision")

from torchmetrics import MetricCollection  # noqa: E402
from torchmetrics.detection import IntersectionOverUnion  # noqa: E402
from torchmetrics.detection import MeanAveragePrecision as Reference  # noqa: E402
from torchmetrics.wrappers import ClasswiseWrapper, MetricTracker, MultitaskWrapper  # noqa: E402

import boxscore  # noqa: E402
from boxscore.integrations.torchmetrics import MeanAveragePrecision  # noqa: E402
from detection.synthetic import make_coco  # noqa: E402
from streaming.batches import as_images  # noqa: E402

pytestmark = [
    pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools"),
    # The same corners are given under every box format.
    pytest.mark.filterwarnings("ignore:.*all boxes look like corners"),
]
BOTH = ("bbox", "segm")


@cache
def _arrays(seed):
    """Return four images that all have objects, with masks and xyxy boxes."""
    preds, target = as_images(*make_coco(seed, "segm", images=8, objects=4), with_ids=False)
    for image in preds + target:
        boxes = boxscore.masks.bbox(image["masks"]) * 1.1
        image["boxes"] = boxscore.box_convert(boxes, "xywh", "xyxy")
    kept = [index for index, image in enumerate(target) if len(image["labels"])][:4]
    return [preds[index] for index in kept], [target[index] for index in kept]


def batch(seed=0, floats=torch.float32, without=()):
    def tensor(key, value):
        dtypes = {"masks": torch.bool, "boxes": floats, "scores": floats, "area": torch.float32}
        return torch.tensor(value, dtype=dtypes.get(key, torch.int64))

    return [
        [{key: tensor(key, image[key]) for key in image if key not in without} for image in images]
        for images in _arrays(seed)
    ]


def fed(metric, *batches):
    for each in batches or [batch()]:
        metric.update(*each)
    return metric


def saved_and_loaded(value, **options):
    file = io.BytesIO()
    torch.save(value, file)
    file.seek(0)
    return torch.load(file, **options)


def assert_alike(actual, expected, where="result"):
    assert type(actual) is type(expected), where
    if isinstance(expected, dict):
        assert list(actual) == list(expected), where
        for key in expected:
            assert_alike(actual[key], expected[key], f"{where}[{key!r}]")
    elif isinstance(expected, list | tuple):
        assert len(actual) == len(expected), where
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            assert_alike(*pair, f"{where}[{index}]")
    elif isinstance(expected, torch.Tensor):
        torch.testing.assert_close(actual, expected, rtol=0, atol=0, msg=lambda m: f"{where}: {m}")
    else:
        assert actual == expected, where


OPTIONS = [
    {},
    {"box_format": "xywh"},
    {"box_format": "cxcywh"},
    {"iou_type": "segm"},
    {"iou_type": ["bbox", "segm"], "class_metrics": True},
    {"iou_type": ("segm", "bbox"), "extended_summary": True},
    {"iou_thresholds": [0.5]},
    {"iou_thresholds": [0.3, 0.75], "rec_thresholds": [0.1, 0.4, 1.0]},
    {"max_detection_thresholds": [100, 1, 2]},
    {"max_detection_thresholds": [1, 10, 500], "backend": "faster_coco_eval"},
    {"class_metrics": True},
    {"extended_summary": True},
    {"average": "micro", "class_metrics": True, "extended_summary": True},
    {"compute_on_cpu": True, "compute_with_cache": False},
    {"sync_on_compute": False, "dist_sync_on_step": True},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_options(options):
    batches = batch(1), batch(2, without=("area", "iscrowd"))
    figures, expected = (
        fed(make(**options), *batches).compute() for make in (MeanAveragePrecision, Reference)
    )
    assert_alike(figures, expected)


USES = []


def use(function):
    """Register some user's code, which takes the class and returns what must be alike."""
    USES.append(function)
    return function


@use
def calling_scores_the_batch_and_keeps_it(make):
    metric = make()
    return metric(*batch(0)), metric(*batch(1)), metric.compute(), metric.update_count


@use
def keyword_arguments_and_tuples(make):
    preds, target = batch()
    return make()(preds=tuple(preds), target=tuple(target))


@use
def resetting(make):
    metric = fed(make())
    metric.reset()
    return metric.update_called, metric.detection_labels == [], fed(metric, batch(1)).compute()


@use
def computing_before_any_update(make):
    with pytest.warns(UserWarning, match="before the ``update``"):
        return make(class_metrics=True).compute()


@use
def empty_images(make):
    nothing = dict.fromkeys(["boxes", "scores", "labels"], torch.tensor([], dtype=torch.int64))
    preds, target = batch()
    return [
        make()(*each)
        for each in [
            ([nothing], target[:1]),
            (preds[:1], [nothing]),
            ([nothing], [nothing]),
            ([nothing, *preds[1:]], [*target[:-1], nothing]),
        ]
    ]


@use
def one_class_gives_scalars(make):
    preds, target = batch()
    for image in preds + target:
        image["labels"].zero_()
    return make(class_metrics=True)(preds, target)


@use
def other_dtypes(make):
    dtypes = torch.float64, torch.float16, torch.bfloat16
    preds, target = batch()
    for image in preds + target:
        image.update(boxes=image["boxes"].long(), labels=image["labels"].int())
    return make()(preds, target), [make()(*batch(floats=dtype)) for dtype in dtypes]


@use
def gradients_and_inference_mode(make):
    preds, target = batch()
    for image in preds:
        image.update(boxes=image["boxes"].requires_grad_(), scores=image["scores"].requires_grad_())
    with torch.inference_mode():
        metric = fed(make(), batch(1))
    return metric(preds, target), metric.compute()


@use
def image_ids_and_other_keys_are_passed_over(make):
    preds, target = batch()
    extras = {"image_id": torch.tensor([7]), "num_keypoints": 3, "path": "a.jpg"}
    return make()(preds, [image | extras for image in target])


@use
def moving(make):
    metric = fed(make(iou_type=BOTH)).to("cpu").cpu().to(torch.device("cpu")).double().half().eval()
    return metric.device, metric.dtype, metric.compute()


@use
def attributes(make):
    metric = make("xywh", "segm", max_detection_thresholds=[300, 1, 10])
    names = """box_format iou_type iou_thresholds rec_thresholds max_detection_thresholds
        class_metrics extended_summary average warn_on_many_detections higher_is_better
        is_differentiable full_state_update plot_lower_bound plot_upper_bound sync_on_compute"""
    return {name: getattr(metric, name) for name in names.split()}, repr(metric)


@use
def assigning_options(make):
    metric = make()
    metric.class_metrics, metric.iou_thresholds, metric.box_format = True, [0.5, 0.6], "xywh"
    return metric(*batch())


@use
def states(make):
    with_masks = fed(make(iou_type="segm"))
    return fed(make(), batch(without=("area",))).metric_state, with_masks.groundtruth_mask


@use
def many_detections(make):
    metric, warned = make(max_detection_thresholds=[1, 2, 3]), []
    for metric.warn_on_many_detections in True, False:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            fed(metric)
        warned.append(any("Encountered more than 3 det" in str(each.message) for each in caught))
    assert warned == [True, False]


@use
def state_dicts(make):
    metric, restored = fed(make()), make()
    by_default = metric.state_dict()
    metric.persistent(True)
    restored.load_state_dict(saved_and_loaded(metric.state_dict()))
    return by_default, metric.state_dict(), fed(restored, batch(1)).compute()


@use
def a_checkpoint_of_torchmetrics(make):
    nothing = dict.fromkeys(["boxes", "masks", "scores", "labels"], torch.tensor([]).long())
    old = fed(Reference(iou_type=BOTH), batch(), ([nothing], [nothing]))
    old.persistent(True)
    metric = make(iou_type=BOTH)
    metric.load_state_dict(saved_and_loaded(old.state_dict()))
    return fed(metric, batch(1)).compute()


@use
def inside_a_module(make):
    model = torch.nn.ModuleDict({"head": torch.nn.Linear(1, 1), "metric": fed(make())})
    model.to("cpu", torch.float32).train().load_state_dict(model.state_dict())
    return list(model.state_dict()), copy.deepcopy(model)["metric"].compute()


@use
def copies_go_on_by_themselves(make):
    metric = fed(make(iou_type=BOTH))
    copies = [
        metric.clone(),
        pickle.loads(pickle.dumps(metric)),
        saved_and_loaded(metric, weights_only=False),
    ]
    return [fed(each, batch(1)).compute() for each in copies], metric.compute()


@use
def saving_and_using_figures(make):
    figures = saved_and_loaded(make(class_metrics=True)(*batch()))
    by_class = dict(zip(figures["classes"].tolist(), figures["map_per_class"], strict=True))
    return by_class, f"{figures['map']:.4f}", figures["map_50"].item()


@use
def collections(make):
    members = {"a": make(), "b": make(iou_thresholds=[0.5]), "c": make("xywh")}
    collection = MetricCollection({**members, "iou": IntersectionOverUnion()}, prefix="val/")
    figures = fed(collection, batch(0), batch(1)).compute()
    copied = collection.clone(prefix="test/")
    steps = [collection(*batch(2)), collection.compute(), collection["b"].compute()]
    collection.reset()
    return collection.compute_groups, figures, steps, collection(*batch(2)), copied.compute()


@use
def trackers(make):
    tracker = MetricTracker(MetricCollection([make()]), maximize=True)
    for seed in range(3):
        tracker.increment()
        preds, target = batch(seed)
        for image in preds + target:  # The tracker stacks `classes`, so their number must stay.
            image["labels"].zero_()
        tracker.update(preds, target)
    return tracker.compute(), tracker.n_steps, tracker.compute_all(), tracker.best_metric(True)


@use
def subclasses_and_wrappers(make):
    class PerClass(make):
        def compute(self):
            return super().compute()["map_per_class"]

    preds, target = batch()
    tasks = MultitaskWrapper({"boxes": make()})
    tasks.update({"boxes": preds}, {"boxes": target})
    return fed(ClasswiseWrapper(PerClass(class_metrics=True))).compute(), tasks.compute()


@use
def arithmetic(make):
    fitness = 0.9 * make()["map"] + 0.1 * make()["map_50"]
    return fitness(*batch(0)), fed(fitness, batch(1)).compute()


@use
def scripting(make):
    return isinstance(torch.jit.script(make()), torch.jit.ScriptModule)


@use
def plotting(make):
    pytest.importorskip("matplotlib").use("agg")
    from matplotlib import pyplot

    metric = make()
    steps = [metric(*batch(seed)) for seed in range(2)]
    drawn = []
    for figure, axes in (metric.plot([{"map": step["map"]} for step in steps]), metric.plot()):
        drawn.append([(line.get_label(), line.get_xydata().tolist()) for line in axes.lines])
        pyplot.close(figure)
    return drawn


@use
def coco_files(make):
    metric = fed(make(iou_type=BOTH), batch(0), batch(1, without=("area", "iscrowd")))
    metric.tm_to_coco("a")
    truth = json.loads(Path("a_target.json").read_text())
    labels = [record["category_id"] for record in truth["annotations"]]
    truth["categories"] = [{"id": label} for label in set(labels)]  # torchmetrics lists only 0.
    Path("a_target.json").write_text(json.dumps(truth))
    read = metric.coco_to_tm("a_preds.json", "a_target.json", BOTH)
    return truth["images"], read, make("xywh", BOTH)(*read)


@use
def errors_are_value_errors(make):
    preds, target = batch()
    mistakes = [
        lambda: make(box_format="yxyx"),
        lambda: make(iou_type="keypoints"),
        lambda: make(average="weighted"),
        lambda: make(backend="other"),
        lambda: make(unknown=1),
        lambda: make().update(preds[0], target[0]),
        lambda: make().update(preds, target[1:]),
        lambda: make().update(target, target),
        lambda: make().update([preds[0] | {"scores": [0.5]}], target[:1]),
        lambda: make().update([preds[0] | {"boxes": preds[0]["boxes"].numpy()}], target[:1]),
        lambda: make().update([preds[0] | {"scores": torch.ones(99)}], target[:1]),
        lambda: make()([preds[0] | {"labels": preds[0]["labels"] + 0.5}], target[:1]),
    ]
    for mistake in mistakes:
        with pytest.raises(ValueError, match=r"\w"):
            mistake()


@pytest.mark.parametrize("code", USES, ids=lambda code: code.__name__)
def test_users_code(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert_alike(code(MeanAveragePrecision), code(Reference))


def test_real_data_has_the_map_of_torchmetrics_and_not_of_pycocotools(shared):
    folder = shared / "data/coco-val2014-100"
    truth = str(folder / "instances_val2014_100.json")
    results = str(folder / "instances_val2014_fakebbox100_results.json")
    images = MeanAveragePrecision().coco_to_tm(results, truth)
    assert_alike(images, Reference().coco_to_tm(results, truth))
    figures = MeanAveragePrecision("xywh")(*images)
    assert_alike(figures, Reference("xywh")(*images))
    assert abs(figures["map"] - boxscore.evaluate(truth, results).metrics["AP"]) > 1e-4


# What torchmetrics' own class cannot do.


def test_merging_equals_updating():
    metric = fed(MeanAveragePrecision(iou_type=BOTH), batch(0))
    metric.compute()
    metric.merge_state(fed(MeanAveragePrecision(iou_type=BOTH), batch(1)))
    metric.merge_state(fed(Reference(iou_type=BOTH), batch(2)).metric_state)
    whole = fed(Reference(iou_type=BOTH), batch(0), batch(1), batch(2))
    assert_alike(metric.compute(), whole.compute())
    for other in fed(MeanAveragePrecision()), IntersectionOverUnion(), 3:
        with pytest.raises(boxscore.InputError, match="incoming_state must"):
            metric.merge_state(other)


def test_a_collection_keeps_the_iou_types_apart():
    types = {"a": "bbox", "b": "segm", "c": "segm", "d": BOTH}
    members = {name: MeanAveragePrecision(iou_type=each) for name, each in types.items()}
    collection = fed(MetricCollection(members), batch(0), batch(1))
    for name, each in types.items():
        expected = fed(Reference(iou_type=each), batch(0), batch(1)).compute()
        assert_alike(collection[name].compute(), expected)


def test_all_figures_load_as_weights():
    figures = MeanAveragePrecision(iou_type=BOTH, extended_summary=True)(*batch())
    assert_alike(saved_and_loaded(figures, weights_only=True), figures)


def test_boxes_are_copied_and_a_bad_batch_changes_nothing():
    preds, target = batch()
    metric = fed(MeanAveragePrecision("xywh"), (preds, target))
    for image in preds + target:
        image["boxes"].zero_()
    with pytest.raises(boxscore.InputError, match=r"target\[1\]: the key 'labels' is missing"):
        metric(preds[:2], [target[0], {}])
    assert_alike(metric.compute(), Reference("xywh")(*batch()))


def test_a_true_box_that_is_not_finite_is_traced_to_its_image():
    preds, target = batch()
    target[2]["boxes"][0, 1] = torch.nan
    with pytest.raises(boxscore.InputError, match=r"target of image 2: boxes\[0\]"):
        MeanAveragePrecision()(preds, target)


def test_a_diverged_model_is_scored_with_one_warning():
    preds, target = batch()
    for image in preds:
        image.update({key: image[key] * torch.nan for key in ("boxes", "masks", "scores")})
    with pytest.warns(boxscore.InputWarning, match="NaN or infinite") as caught:
        figures = MeanAveragePrecision(iou_type=BOTH)(preds, target)
    assert (figures["bbox_map"], figures["segm_map"], len(caught)) == (0, 0, 1)


def test_masks_in_an_image_without_objects_are_false_positives():
    image = {"masks": torch.ones(1, 4, 4, dtype=torch.bool), "labels": torch.tensor([1])}
    preds = [image | {"scores": torch.tensor([score])} for score in (0.5, 0.9)]
    nothing = {key: value[:0] for key, value in image.items()}
    with pytest.warns(boxscore.InputWarning, match="images without objects"):
        assert MeanAveragePrecision(iou_type="segm")(preds, [image, nothing])["map"] == 0.5


def test_a_custom_gather_function_is_used():
    def from_two_equal_ranks(tensor, group):
        return [tensor, tensor]

    options = {"dist_sync_fn": from_two_equal_ranks, "distributed_available_fn": lambda: True}
    metric = fed(MeanAveragePrecision(**options))
    assert_alike(metric.compute(), Reference()(*batch()))
    assert metric.dropped_repeats.identical_ranks == (1,)

    metric = fed(MeanAveragePrecision(drop_repeats=False, **options))
    with metric.sync_context(from_two_equal_ranks):
        assert len(metric.detection_labels) == 8
    assert len(metric.detection_labels) == 4


def test_the_states_of_a_subclass_are_gathered_too():
    class Counting(MeanAveragePrecision):
        def __init__(self, **options):
            super().__init__(**options)
            self.add_state("count", torch.tensor(3), "sum")

        def compute(self):
            return {**super().compute(), "count": self.count}

    options = {"dist_sync_fn": lambda x, group: [x, x], "distributed_available_fn": lambda: True}
    assert fed(Counting(iou_type=BOTH, **options)).compute()["count"] == 6


def test_lightning_on_two_ranks_gives_the_figures_of_one_process(tmp_path):
    pytest.importorskip("lightning")
    preds, target = ((first + second)[:7] for first, second in zip(batch(0), batch(1), strict=True))
    torch.save((preds, target), tmp_path / "images")
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    environment = {**os.environ, "MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": loopback}
    script = Path(__file__).with_name("torchmetrics_rank.py")
    subprocess.run([sys.executable, script, tmp_path], env=environment, check=True, timeout=600)

    expected = Reference(iou_type=BOTH, class_metrics=True)(preds, target)
    for rank in range(2):
        seen = torch.load(tmp_path / str(rank))
        assert_alike(seen["lightning"], expected)
        assert_alike(seen["logged"], expected["bbox_map"])
        assert_alike(seen["one rank has all"], expected)
        assert (seen["padded_ranks"], seen["own images"]) == ((1,), 0 if rank else 7)
