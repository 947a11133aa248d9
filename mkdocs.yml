site_name: boxscore
site_description: Fast, exact metrics for vision models
use_directory_urls: false

theme:
  name: readthedocs

markdown_extensions:
  - toc: { permalink: true }

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - index.md
  - install.md
  - Guides:
      - Score a detector: guides/score-a-detector.md
      - Speed up your framework: guides/speed-up-a-framework.md
      - Why mAP differs from YOLO's: guides/yolo-map.md
      - Choose thresholds: guides/choose-thresholds.md
      - Compare models and gate CI: guides/compare-models.md
      - Find where it fails: guides/find-failures.md
      - Score a segmentation: guides/segmentation.md
      - Score generated images: guides/generated-images.md
      - Check calibration: guides/calibration.md
  - Detection:
      - detection.md
      - protocols.md
      - formats.md
      - checks.md
      - analysis.md
      - thresholds.md
      - label-errors.md
  - Other metrics:
      - segmentation.md
      - panoptic.md
      - fid.md
      - calibration.md
  - Working with results:
      - intervals.md
      - slices.md
      - saved-results.md
      - ci.md
      - report.md
  - Training and frameworks:
      - frameworks.md
      - training.md
      - pycocotools.md
      - compat.md
  - Boxes and masks:
      - boxes.md
      - rotated-boxes.md
      - masks.md
      - merging.md
  - API:
      - Overview: api.md
      - api/detection.md
      - api/boxes.md
      - api/segmentation.md
      - api/generation.md
      - api/calibration.md
      - api/report.md
      - api/common.md
      - commands.md
  - About:
      - benchmarks.md
      - architecture.md
