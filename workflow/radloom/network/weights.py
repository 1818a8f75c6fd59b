"""Finds a network's files, and reads from them what it will give."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from radloom.digests import file_sha256, sha256
from radloom.errors import RadloomError

FILES = ["config.json", "preprocessor_config.json", "*.safetensors", "*.safetensors.index.json"]
IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]  # the mean and deviation of each colour
LONGEST_WAIT = 86_400  # seconds. A timeout that is set to mean never overflows the hub's HTTP library
STAGE_PATCH = 16  # the pixels that a token of a convolutional network is given


@dataclass(frozen=True)
class Weights:
    folder: Path
    layers: dict[int, int]  # the width of each of the three hidden states that are used, by its number
    patch: int  # the side of a token, in pixels
    mean: list[float]
    deviation: list[float]

    def files(self) -> list[str]:
        return sorted(str(path) for pattern in FILES for path in self.folder.glob(pattern))

    def sha256(self, hash_of: Callable[[str], str] = file_sha256) -> str:
        """Of its files' hashes, in the order of their names."""
        return sha256("".join(map(hash_of, self.files())).encode())


@cache
def find_weights(name: str) -> Weights:
    """`name` is a folder, or a model on the hub. That is fetched only if it is not on this machine yet."""
    if not all(map(find_spec, ("torch", "transformers"))):
        raise RadloomError(
            "`features.network` needs PyTorch and Transformers. Install radloom as `radloom[network]`."
        )
    folder = Path(name) if os.path.isdir(name) else _fetch(name)
    if not _is_whole(folder):
        raise RadloomError(
            f"The network {name} needs a config.json and weights in a .safetensors file. "
            "Other formats can run code, so radloom does not load them."
        )
    try:
        return _read(folder)
    except ValueError, KeyError, TypeError, AttributeError:
        raise RadloomError(
            f"The network {name} is not a vision transformer like DINOv2, ViT or CLIP, "
            "nor a convolutional network like ResNet or ConvNeXt."
        ) from None


def _is_whole(folder: Path) -> bool:
    return (folder / "config.json").is_file() and any(folder.glob("*.safetensors"))


def _fetch(name: str) -> Path:
    import huggingface_hub.constants

    huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT = min(
        huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT
    )
    cause = ""
    for offline in (True, False):
        try:
            folder = Path(
                huggingface_hub.snapshot_download(name, allow_patterns=FILES, local_files_only=offline)
            )
        except Exception as error:  # the hub's client, and the HTTP library under it, have dozens
            cause = str(error).strip().partition("\n")[0][:120]
        else:
            if _is_whole(folder) or not offline:
                return folder
    raise RadloomError(
        f"The network {name} is not a local folder, and could not be fetched from Hugging Face ({cause}). "
        "Check the name, or download the model on another machine and give its folder."
    )


def _read(folder: Path) -> Weights:
    config = json.loads((folder / "config.json").read_bytes())
    config = config.get("vision_config", config)
    if stages := config.get("hidden_sizes"):
        layers, patch = dict(list(enumerate(stages, 1))[-3:]), STAGE_PATCH
    else:
        depth, patch = config["num_hidden_layers"], int(config["patch_size"])
        layers = dict.fromkeys((depth // 2, 3 * depth // 4, depth), config["hidden_size"])
    colours = folder / "preprocessor_config.json"
    scale = json.loads(colours.read_bytes()) if colours.is_file() else {}
    return Weights(
        folder, layers, patch, scale.get("image_mean", IMAGENET[0]), scale.get("image_std", IMAGENET[1])
    )
