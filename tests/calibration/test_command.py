import io
import json
import os
import zipfile

import numpy as np
import pytest
from matplotlib.colors import to_hex

from boxscore.calibration import ece, fit_temperature
from boxscore.report import plot_reliability
from calibration.predictions import classifier, outcomes, softmax


@pytest.fixture
def saved(tmp_path):
    def save(name="val.npz", **arrays):
        np.savez_compressed(tmp_path / name, **arrays)
        return tmp_path / name

    return save


def test_json_is_the_result(command, saved):
    confidence, correct = outcomes(200)
    path = saved(confidence=confidence, correct=correct)
    options = "--bins", 5, "--intervals", "--resamples", 50, "--seed", 3
    status, out, _ = command("calibration", path, *options, "--json", "-")
    result = ece(confidence, correct, bins=5)
    assert status == 0
    assert json.loads(out) == {**result.to_dict(), "intervals": result.intervals(50, 3).to_dict()}


def test_a_temperature_from_held_out_probabilities(command, saved):
    (logits, labels), (held_out, held_labels) = classifier(300, 5), classifier(300, 5, seed=1)
    path = saved(logits=np.asfortranarray(logits), labels=labels)
    other = saved("held.npz", probs=softmax(held_out), targets=held_labels)
    scaled = json.loads(command("calibration", path, "--fit-temperature", other, "--json", "-")[1])
    temperature = fit_temperature(held_out, held_labels)
    expected = ece(logits, labels, logits=True, temperature=temperature)
    assert scaled["scaled"]["metrics"] == pytest.approx(expected.metrics)


def test_before_and_after_on_real_predictions(command, shared, tmp_path):
    path = shared / "data/calibration-cifar10/wideresnet-16-4-cifar-10.npz"
    status, out, _ = command("calibration", path, "--fit-temperature", "--plot", tmp_path / "a.png")
    rows = {line.split()[0]: line.split()[1:] for line in out.splitlines() if line}
    assert status == 0
    assert rows["accuracy"] == ["0.9109", "0.9109"]
    assert rows["ECE"][0] == "0.0537"
    assert float(rows["ECE"][1]) < 0.015
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_a_path_that_is_not_utf8(command, saved):
    path = saved(os.fsdecode(b"donn\xe9es.npz"), confidence=[0.75], correct=[1])
    plot = path.with_suffix(".svg")
    status, out, _ = command("calibration", path, "--plot", plot, "--json", "-")
    assert (status, json.loads(out)["metrics"]["ECE"]) == (0, 0.25)
    assert plot.exists()


def test_an_unused_pickled_array_is_not_read(command, saved):
    assert command("calibration", saved(confidence=[0.75], correct=[1], notes=[{}]))[0] == 0


def test_arrays_of_other_names(command, saved):
    logits, labels = classifier(30, 3)
    path = saved(z=logits, y=labels)
    assert "give --scores one of the file's arrays: z, y" in command("calibration", path)[2]
    options = "--scores", "z", "--labels", "y"
    assert "logits must be declared" in command("calibration", path, *options)[2]
    out = command("calibration", path, *options, "--logits")[1]
    assert out == f"{ece(logits, labels, logits=True)}\n"


def claim_a_huge_shape(path):
    header = io.BytesIO()
    fields = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    np.lib.format.write_array_header_1_0(header, fields)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("logits.npy", header.getvalue())
        archive.writestr("labels.npy", header.getvalue())


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.write_text("confidence,correct"), "not an .npz file"),
        (lambda path: np.savez(path, logits=[{}], labels=[0]), "allow_pickle"),
        (lambda path: np.savez(path, logits=[[0, 1]], labels=["cat"]), "must hold numbers"),
        (lambda path: np.savez(path, logits=[0], probs=[0], labels=[0]), "give --scores"),
        (claim_a_huge_shape, "it has 0 bytes"),
    ],
)
def test_a_bad_file_is_named(command, tmp_path, write, message):
    write(tmp_path / "bad.npz")
    status, out, error = command("calibration", tmp_path / "bad.npz")
    assert (status, out) == (2, "")
    assert "bad.npz" in error
    assert message in error


@pytest.mark.parametrize("option", ["bins", "temperature"])
def test_a_bad_option_is_reported_without_the_file(command, saved, option):
    path = saved(confidence=[0.5], correct=[1])
    status, _, error = command("calibration", path, f"--{option}", 0)
    assert status == 2
    assert f"error: {option} must be" in error


def test_the_diagram_draws_each_filled_bin_and_keeps_titles_as_text():
    result = ece([0.1, 0.9, 0.9], [0, 1, 0], bins=3)
    figure = plot_reliability(result, titles=[r"$\unknown$"])
    upper, lower = figure.axes
    assert [bar.get_height() for bar in upper.patches] == pytest.approx([0, 0.5, 0.1, 0.4])
    assert [bar.get_height() for bar in lower.patches] == [1, 2]
    figure.savefig(io.BytesIO(), format="svg")
    assert upper.get_title() == "$\\unknown$\nECE 0.300, MCE 0.400"


def test_the_legend_shows_every_color_of_the_diagram():
    figure = plot_reliability(ece([0.1, 0.1, 0.9, 0.9], [0, 1, 1, 0], bins=3))
    bars = [bar for axes in figure.axes for bar in axes.patches]
    (legend,) = figure.legends
    assert {bar.get_facecolor()[3] for bar in bars} == {1}  # No two colors blend into a third.
    drawn = {to_hex(bar.get_facecolor()) for bar in bars}
    assert drawn == {to_hex(patch.get_facecolor()) for patch in legend.get_patches()}
    assert len(drawn) == 4


@pytest.mark.parametrize("is_vector", [False, True])
def test_a_true_class_rounded_to_zero_is_an_error_but_one_that_underflowed_is_not(
    command, saved, is_vector
):
    logits, labels = classifier(3000, 2 if is_vector else 5, temperature=4)
    probabilities = softmax(logits)[:, 1] if is_vector else softmax(logits)
    path = saved(probs=probabilities.round(3), labels=labels)
    status, _, err = command("calibration", path, "--fit-temperature")
    assert (status, "gives its label a probability of 0" in err) == (2, True)

    single = softmax(8 * logits).astype("f4")
    assert (single[np.arange(3000), labels] == 0).any()
    path = saved(probs=single[:, 1] if is_vector else single, labels=labels)
    assert command("calibration", path, "--fit-temperature")[0] == 0


def test_predicted_classes_are_not_taken_for_scores(command, saved):
    path = saved(predictions=[0, 1, 1], labels=[0, 1, 0], y_prob=[0.2, 0.9, 0.6])
    status, _, err = command("calibration", path)
    assert (status, "'predictions' holds whole numbers" in err) == (2, True)
    assert command("calibration", path, "--scores", "predictions")[0] == 0


@pytest.mark.parametrize("layout", ["logits", "named", "predicted", "correct"])
def test_a_table_is_scored_as_its_arrays_are(command, tmp_path, layout):
    rng = np.random.default_rng(0)
    logits, labels = rng.normal(size=(200, 12)), rng.integers(0, 12, 200)
    probabilities = softmax(logits)
    confidence, predicted = probabilities.max(axis=1), logits.argmax(axis=1)
    names = np.array(list("abcdefghijkl"))
    columns = {
        "logits": {"label": labels, **{f"logit_{k}": logits[:, k] for k in range(11, -1, -1)}},
        "named": {
            **{f"p_{n}": probabilities[:, k] for k, n in enumerate(names)},
            "y_true": names[labels],
        },
        "predicted": {"Confidence": confidence, "pred": names[predicted], "label": names[labels]},
        "correct": {"label": labels, "confidence": confidence, "correct": predicted == labels},
    }[layout]
    rows = [columns, *zip(*columns.values(), strict=True)]
    text = "\n".join(";".join(str(cell).replace(".", ",") for cell in row) for row in rows)
    (tmp_path / "val.csv").write_text(f"My model\n{text}")
    status, out, _ = command("calibration", tmp_path / "val.csv", "--json", "-")
    assert status == 0
    assert json.loads(out)["metrics"]["ECE"] == pytest.approx(
        float(ece(logits, labels, logits=True))
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.9,1\n0.8,0", "needs a header row such as confidence,correct"),
        ("probability,prediction,label\n0.2,0,0\n0.9,1,0", "name it confidence"),
        ("label,p0,p1\n2,0.5,0.5", "line 2: the label '2' is not among the classes"),
        ("confidence,correct\n0.9,1\n,0", "line 3: confidence must be a finite number"),
    ],
)
def test_faulty_tables(command, tmp_path, text, message):
    (tmp_path / "val.csv").write_text(text)
    status, _, error = command("calibration", tmp_path / "val.csv")
    assert status == 2
    assert message in error
