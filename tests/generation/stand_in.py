"""Weights that stand in for the 2015 Inception's, which only GitHub serves.

They are torchvision's ImageNet weights for the same layers, so the features are alive and every
step of the pipeline matters. The FIDs that they give are not comparable with published ones.
"""


def save_weights(path):
    import torch
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    weights = load_file(hf_hub_download("timm/inception_v3.tv_in1k", "model.safetensors"))
    weights = {name: value for name, value in weights.items() if not name.startswith("AuxLogits")}
    weights["fc.weight"] = torch.cat([weights["fc.weight"], torch.zeros(8, 2048)])
    weights["fc.bias"] = torch.cat([weights["fc.bias"], torch.zeros(8)])
    torch.save(weights, path)
    return path
