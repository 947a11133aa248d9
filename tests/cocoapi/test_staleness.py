"""Laziness never shows: every answer is that of the data at the time pycocotools reads it."""

import copy
import gc
import multiprocessing
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from boxscore import InputError
from boxscore.cocoapi import COCO, COCOeval, _attributes, _lazy
from cocoapi.driving import (
    assert_alike,
    assert_same,
    assigned,
    expected,
    finish,
    from_files,
    in_memory,
    recorded_warnings,
    run,
    written,
)
from detection.synthetic import make_coco


@pytest.mark.parametrize("change", [os.remove, lambda path: path.write_text("[]")])
def test_files_are_read_once(tmp_path, change):
    truth, results = make_coco(0, "segm")
    dataset, detections = from_files(COCO, tmp_path, truth, results)
    for path in [*tmp_path.iterdir()]:
        change(path)
    assert_same(run(COCOeval(dataset, detections)), expected(truth, results, "segm"))
    assert dataset.dataset == truth
    assert detections.dataset["images"] == truth["images"]
    assert [x["score"] for x in detections.anns.values()] == [x["score"] for x in results]


@pytest.mark.parametrize("as_box", [list, np.array])
def test_results_are_copied_and_left_untouched(as_box):
    truth, results = make_coco(1)
    given = [{**x, "bbox": as_box(x["bbox"]), "extra": {"tags": [1]}} for x in results]
    before = copy.deepcopy(given)
    dataset = assigned(COCO, truth)
    lazy, materialized = dataset.loadRes(given), dataset.loadRes(given)
    assert materialized.anns
    assert_same(given, before)
    for record in given:
        record["bbox"][0] += 50
        record["extra"]["tags"].clear()
    given.clear()
    for detections in lazy, materialized:
        assert_same(run(COCOeval(dataset, detections, "bbox")), expected(truth, results))
        assert_same([{key: x[key] for key in before[0]} for x in detections.anns.values()], before)


def test_ids_in_arrays_count_before_and_after_materializing():
    truth, results = make_coco(1)
    wrapped = [{key: np.array(value) for key, value in x.items()} for x in results]
    dataset, detections = in_memory(COCO, truth, wrapped)
    for _ in range(2):
        assert_same(run(COCOeval(dataset, detections, "bbox")), expected(truth, results))
        assert detections.anns


def shift_in_place(dataset):
    for record in dataset.dataset["annotations"]:
        record["bbox"][0] += 5


def replace_in_anns(dataset):
    for key, record in dataset.anns.items():
        dataset.anns[key] = {**record, "area": record["area"] / 4}


def thin_an_index(dataset):
    for records in dataset.imgToAnns.values():
        del records[1:]


def assign_without_indexing(dataset):
    dataset.dataset = {**dataset.dataset, "annotations": []}


def clear_without_indexing(dataset):
    dataset.dataset["annotations"].clear()


def edit_a_shallow_copy(dataset):
    shift_in_place(copy.copy(dataset))


def assign_an_index_unread(dataset):
    dataset.imgToAnns = {}


def filter_and_index(dataset):
    del dataset.dataset["annotations"][::2]
    dataset.createIndex()


@pytest.mark.filterwarnings("ignore:.*every object has iscrowd")  # One edit leaves only crowds.
@pytest.mark.parametrize("edited", [0, 1])
@pytest.mark.parametrize("files", [False, True])
@pytest.mark.parametrize(
    "edit",
    [
        shift_in_place,
        replace_in_anns,
        thin_an_index,
        assign_without_indexing,
        clear_without_indexing,
        edit_a_shallow_copy,
        assign_an_index_unread,
        filter_and_index,
    ],
)
def test_edits_count_from_the_next_evaluation_on(tmp_path, edit, edited, files):
    def script(library):
        data = make_coco(2, images=6)
        load = from_files(library.COCO, tmp_path, *data) if files else None
        datasets = load or in_memory(library.COCO, *data)
        evaluation = library.COCOeval(*datasets, "bbox")
        evaluation.evaluate()
        edit(datasets[edited])
        return evaluation.evalImgs, finish(evaluation), run(evaluation)

    assert_alike(script)


def test_params_changed_after_accumulate_do_not_reach_the_tables():
    data = make_coco(3)
    evaluation = COCOeval(*in_memory(COCO, *data), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.params.recThrs /= 2
    evaluation.params.maxDets[0] = 5
    assert_same(evaluation.eval["precision"], expected(*data)["precision"])


def test_params_edited_in_place_count_from_the_next_evaluation_on():
    def script(library):
        evaluation = library.COCOeval(*in_memory(library.COCO, *make_coco(3)), "bbox")
        evaluation.params.extra = {"weights": np.ones(2)}
        evaluation.evaluate()
        p, evaluated = evaluation.params, evaluation._paramsEval
        p.iouThrs[1], p.areaRng[1][1], p.maxDets[1], p.extra["weights"][0] = 0.3, 500, 5, 2
        del p.imgIds[0]
        return vars(evaluated), run(evaluation)

    assert_alike(script)


def test_a_config_attached_to_params_is_copied_as_what_it_is():
    evaluation = COCOeval(*in_memory(COCO, *make_coco(3)), "bbox")
    evaluation.params.weights = Counter(cat=2)
    evaluation.evaluate()
    evaluation.params.weights["cat"] = 3
    assert evaluation._paramsEval.weights.most_common() == [("cat", 2)]


def test_an_edit_to_one_match_record_reaches_no_other():
    def script(library):
        evaluation = library.COCOeval(*in_memory(library.COCO, *make_coco(3)), "bbox")
        evaluation.evaluate()
        records = [*filter(None, evaluation.evalImgs)]
        for number, record in enumerate(records):
            for key in "dtIds", "gtIds", "dtScores":
                record[key].append([number])
            for key in "dtMatches", "gtMatches", "gtIgnore":
                record[key] += number
            record["dtIgnore"] ^= True
        gc.collect()
        return records

    assert_alike(script)


def test_ground_truth_without_boxes_keeps_its_ids(tmp_path):
    truth, results = make_coco(3, "segm")
    for record in truth["annotations"]:
        del record["bbox"]
    evaluation = COCOeval(*from_files(COCO, tmp_path, truth, results), "bbox")
    evaluation.evaluate()
    listed = {key for record in filter(None, evaluation.evalImgs) for key in record["gtIds"]}
    assert listed == {record["id"] for record in truth["annotations"]}


def test_a_failed_run_leaves_no_earlier_result():
    evaluation = COCOeval(*in_memory(COCO, *make_coco(3)), "bbox")
    run(evaluation)
    evaluation.cocoDt.anns[1]["score"] = None
    with pytest.raises(InputError, match="cocoDt: annotation 1: the field score is missing"):
        evaluation.evaluate()
    with pytest.raises(RuntimeError, match="evaluate"):
        evaluation.accumulate()
    with pytest.raises(RuntimeError, match="accumulate"):
        evaluation.summarize()


def test_an_interrupted_materializing_loses_nothing(monkeypatch, tmp_path):
    truth, results = make_coco(4)
    dataset, detections = from_files(COCO, tmp_path, truth, results)

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(_lazy, "parse_json", interrupt)
        with pytest.raises(KeyboardInterrupt):
            dataset.loadAnns(1)
    assert_same(run(COCOeval(dataset, detections, "bbox")), expected(truth, results))
    assert dataset.dataset == truth


def test_threads_see_one_set_of_dicts(tmp_path):
    dataset = COCO(written(tmp_path / "truth.json", make_coco(5, images=60)[0]))
    with ThreadPoolExecutor(4) as pool:
        records = [*pool.map(lambda _: dataset.anns[1], range(8))]
    assert all(record is dataset.anns[1] for record in records)


def test_a_fork_builds_no_dicts_and_its_child_can_evaluate(tmp_path):
    data = make_coco(6, "segm")
    dataset, detections = from_files(COCO, tmp_path, *data)
    tables = run(COCOeval(dataset, detections))
    context = multiprocessing.get_context("fork")
    answers = context.Queue()
    worker = context.Process(
        target=lambda: answers.put((dataset.dataset, run(COCOeval(dataset, detections))))
    )
    worker.start()
    assert_same(answers.get(timeout=30), (data[0], tables))
    worker.join()
    assert dataset._lazy.tables is None


@pytest.mark.parametrize("kind", ["bbox", "segm", "keypoints"])
def test_the_usual_script_builds_no_dicts(tmp_path, kind):
    datasets = from_files(COCO, tmp_path, *make_coco(7, kind))
    evaluation = COCOeval(*datasets, kind)
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    assert not _attributes.stored_attributes(evaluation).keys() & {"evalImgs", "ious", "eval"}
    assert evaluation.evalImgs
    assert all(each._lazy.tables is None for each in datasets)


def adopt_by_update(wrapper, other):
    vars(wrapper).update(vars(other))
    return wrapper


def adopt_by_assignment(wrapper, other):
    wrapper.__dict__ = other.__dict__
    return wrapper


@pytest.mark.parametrize("adopt", [adopt_by_update, adopt_by_assignment])
@pytest.mark.parametrize("loaded", [False, True])
def test_a_wrapper_may_take_over_the_attributes(tmp_path, adopt, loaded):
    def script(library):
        class Wrapper(library.COCO):
            pass

        other = written(tmp_path / "other.json", make_coco(8)[0]) if loaded else None
        datasets = from_files(library.COCO, tmp_path, *make_coco(7))
        evaluation = library.COCOeval(*(adopt(Wrapper(other), each) for each in datasets), "bbox")
        evaluation.evaluate()
        return finish(adopt(library.COCOeval(iouType="bbox"), evaluation))

    assert_alike(script)


def test_a_subclass_with_a_mixin_shows_its_tables_too(tmp_path):
    class Mixin:
        pass

    class Mixed(Mixin, COCO):
        pass

    truth = make_coco(7)[0]
    assert adopt_by_update(COCO(), Mixed(written(tmp_path / "truth.json", truth))).dataset == truth


def test_a_subclass_may_keep_its_attributes_itself(tmp_path):
    def script(library):
        class ByHand:
            def __setattr__(self, name, value):
                vars(self)[name] = value

            def __getattr__(self, name):
                raise AttributeError(name, [*vars(self)])

        class Dataset(library.COCO, ByHand):
            pass

        class Evaluation(library.COCOeval, ByHand):
            pass

        truth, detections = from_files(Dataset, tmp_path, *make_coco(7))
        evaluation = Evaluation(copy.deepcopy(truth), detections, "bbox")
        return run(evaluation), sum(map(len, evaluation._gts.values()))

    assert_alike(script)


def test_the_groups_are_those_of_the_datasets_that_were_evaluated():
    def script(library):
        evaluation = library.COCOeval(*in_memory(library.COCO, *make_coco(3)), "bbox")
        evaluation.evaluate()
        evaluation.cocoGt, evaluation.cocoDt = None, in_memory(library.COCO, *make_coco(4))[1]
        return [
            {key: [x["bbox"] for x in group] for key, group in sorted(groups.items()) if group}
            for groups in (evaluation._gts, evaluation._dts)
        ]

    assert_alike(script)


JUST_OVER_SMALL = [50, 50, 32.0000001, 32.0]


@pytest.mark.parametrize(
    "shapes",
    [
        [{"bbox": [*np.float32([0, 0, 10, 10])]}, {"bbox": JUST_OVER_SMALL}],
        [{"bbox": [0, 0, 10, 10]}, {"bbox": [*np.float32([50, 50, 25.6, 40])]}],
        [{"keypoints": [*np.float32([0.1, 0.1, 1, 10.1, 10.1, 1])]}],
    ],
)
def test_each_result_is_measured_in_its_own_precision(shapes):
    def script(library):
        place = {"image_id": 1, "category_id": 1}
        truth = {
            "info": {},
            "images": [{"id": 1}],
            "categories": [{"id": 1}],
            "annotations": [{**place, "id": 1, "bbox": [0, 0, 10, 10], "area": 100, "iscrowd": 0}],
        }
        results = [{**place, **shape, "score": score} for score, shape in enumerate(shapes)]
        evaluation = library.COCOeval(*in_memory(library.COCO, truth, results), "bbox")
        return run(evaluation), evaluation.ious[1, 1].tolist()

    assert_alike(script)


@pytest.mark.parametrize("dtype", [np.float16, np.int16, np.uint16])
@pytest.mark.parametrize("touched", [False, True])
@pytest.mark.parametrize(
    "shape", [{"bbox": [0, 0, 512, 512]}, {"keypoints": [0, 0, 1, 512, 512, 1]}]
)
def test_a_large_false_positive_counts_in_a_narrow_type(dtype, touched, shape):
    place, ((field, numbers),) = {"image_id": 1, "category_id": 1}, shape.items()
    hit = [0, 0, 100, 100] if field == "bbox" else [0, 0, 1, 100, 100, 1]
    truth = {
        "images": [{"id": 1}],
        "categories": [{"id": 1}],
        "annotations": [{**place, "id": 1, "bbox": [0, 0, 100, 100]}],
    }
    results = [
        {**place, field: np.array(values, dtype), "score": score}
        for score, values in enumerate([hit, numbers])
    ]
    dataset, detections = in_memory(COCO, truth, results)
    with recorded_warnings() as messages:
        if touched:
            assert detections.anns[2]["area"] == 512 * 512
        assert run(COCOeval(dataset, detections, "bbox"))["stats"][[0, 5]].tolist() == [0.5, 0.5]
    assert ["pycocotools it overflows" in message for message in messages] == [True]


@pytest.mark.parametrize("has_indexes", [False, True])
@pytest.mark.parametrize("as_id", [int, float, np.int64, np.array])
def test_classes_evaluated_in_turn_see_edits_to_categories(has_indexes, as_id):
    def script(library):
        truth, results = make_coco(3)
        for number, record in enumerate(results, 1):
            record.update(id=number, area=record["bbox"][2] * record["bbox"][3])
        datasets = [assigned(library.COCO, {**truth, "annotations": results})]
        datasets.insert(0, assigned(library.COCO, truth))
        if has_indexes:
            assert all(dataset.anns for dataset in datasets)
        evaluation = library.COCOeval(*datasets, "bbox")
        convert = as_id if library.COCO is COCO else int
        figures = []
        for category in truth["categories"]:
            for dataset in datasets:
                for record in dataset.dataset["annotations"][::5]:
                    record["category_id"] = convert(category["id"])
            figures.append(run(evaluation, catIds=[category["id"]]))
        return figures

    assert_alike(script)


def test_a_deep_copy_shares_records_among_its_own_tables_only():
    dataset = assigned(COCO, make_coco(1)[0])
    first, second, *_ = dataset.anns.values()
    first["extra"] = {"array": np.zeros(2), "owner": dataset}
    for holds_itself in False, True:
        second["link"] = second if holds_itself else None
        for order in 1, -1:
            record, copied = copy.deepcopy([first, dataset][::order])[::order]
            assert record is copied.anns[first["id"]] is copied.dataset["annotations"][0]
            assert any(each is record for each in copied.imgToAnns[first["image_id"]])
            assert record["extra"]["owner"] is copied
            assert record["extra"]["array"] is not first["extra"]["array"]
            assert record["bbox"] == first["bbox"]
            assert record["bbox"] is not first["bbox"]
