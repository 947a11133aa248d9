"""The helpers of `faster_coco_eval.utils`. Only its module `pytorch` needs torchvision."""
