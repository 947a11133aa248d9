"""Score a DETR model inside its validation loop, and check the figures against pycocotools.

pip install torch torchvision transformers timm pycocotools
python examples/detr_validation.py instances_val2017.json val2017/ --save results.json
"""

import argparse
import json
from pathlib import Path
from typing import Any

import torch
from pycocotools.cocoeval import COCOeval
from torchvision.datasets import CocoDetection
from torchvision.ops import box_convert
from transformers import AutoImageProcessor, AutoModelForObjectDetection

import boxscore

ImageDict = dict[str, Any]


def as_target(image_id: int, annotations: list[dict[str, Any]]) -> ImageDict:
    """Collect an image's objects. COCO's official figures need its crowd flags and areas too."""
    return {
        "image_id": image_id,
        "boxes": [record["bbox"] for record in annotations],
        "labels": [record["category_id"] for record in annotations],
        "iscrowd": [record.get("iscrowd", 0) for record in annotations],
        "area": [record["area"] for record in annotations],
    }


def shared_categories(model: Any, dataset: CocoDetection) -> dict[int, int]:
    """Map the model's labels to the dataset's category ids, where their names agree."""
    ids = {category["name"]: number for number, category in dataset.coco.cats.items()}
    shared = {label: ids[name] for label, name in model.config.id2label.items() if name in ids}
    if not shared:
        raise SystemExit("The model knows none of the dataset's categories by name.")
    return shared


@torch.inference_mode()
def detect(model: Any, processor: Any, image: Any, categories: dict[int, int]) -> ImageDict:
    """Detect the dataset's classes, with no score threshold, which would only cut curves short."""
    outputs = model(**processor(images=image, return_tensors="pt").to(model.device))
    (detections,) = processor.post_process_object_detection(
        outputs, threshold=0, target_sizes=[(image.height, image.width)]
    )
    labels = detections["labels"].tolist()
    kept = [index for index, label in enumerate(labels) if label in categories]
    return {
        "boxes": box_convert(detections["boxes"][kept], "xyxy", "xywh"),
        "scores": detections["scores"][kept],
        "labels": torch.tensor([categories[labels[index]] for index in kept]),
    }


def as_results(image_id: int, detections: ImageDict) -> list[dict[str, Any]]:
    """Write an image's detections as the records of a COCO results file."""
    rows = zip(*(detections[key].tolist() for key in ("labels", "boxes", "scores")), strict=True)
    return [
        {"image_id": image_id, "category_id": label, "bbox": box, "score": score}
        for label, box, score in rows
    ]


def pycocotools_stats(dataset: CocoDetection, results: list[dict[str, Any]]) -> list[float]:
    """Compute the 12 summary figures with pycocotools."""
    evaluation = COCOeval(dataset.coco, dataset.coco.loadRes(results), "bbox")
    evaluation.params.imgIds = dataset.ids
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation.stats.tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("annotations", help="a COCO ground truth file")
    parser.add_argument("images", help="the folder of its images")
    parser.add_argument("--model", default="facebook/detr-resnet-50", help="a name or a folder")
    parser.add_argument("--limit", type=int, metavar="N", help="score only the first N images")
    parser.add_argument("--save", type=Path, metavar="FILE", help="write the COCO results here")
    arguments = parser.parse_args()

    dataset = CocoDetection(arguments.images, arguments.annotations)
    dataset.ids = dataset.ids[: arguments.limit]
    processor = AutoImageProcessor.from_pretrained(arguments.model)
    model = AutoModelForObjectDetection.from_pretrained(arguments.model)
    model.to("cuda" if torch.cuda.is_available() else "cpu").eval()
    categories = shared_categories(model, dataset)

    metric = boxscore.MeanAveragePrecision(box_format="xywh")
    results = []  # Only for pycocotools and --save: the metric needs no records.
    for index, image_id in enumerate(dataset.ids):
        image, annotations = dataset[index]
        detections = detect(model, processor, image, categories)
        metric.update([detections], [as_target(image_id, annotations)])
        results += as_results(image_id, detections)

    print(metric.result(), end="\n\n")
    if arguments.save:
        arguments.save.write_text(json.dumps(results))

    figures = list(metric.compute().values())[:12]
    if figures != pycocotools_stats(dataset, results):
        raise SystemExit("The figures differ from those of pycocotools.")
    print("\nAll 12 figures equal those of pycocotools.")


if __name__ == "__main__":
    main()
