"""Finding a checkpoint on the disk or the hub, and the device and precision to run it with."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from toyblocks_ros import files
from toyblocks_ros.errors import InputError
from toyblocks_ros.shipped import FOLDERS, ROOT, shipped_names

Device = Literal["auto", "cpu", "cuda"]
Precision = Literal["auto", "float32", "bfloat16"]

OR_SERVE = ", or run the policy on another machine with `toyblocks serve`"
PICKLES = (".pt", ".pth", ".bin", ".ckpt", ".pkl")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def anchored(weights: str, beside: Path) -> str:
    """A path as an absolute one. A name of the hub's form stays, unless it is on the disk."""
    path = beside / Path(weights).expanduser()
    return weights if _HUB_NAME.fullmatch(weights) and not path.exists() else str(path.resolve())


def weights_named(typed: str, beside: Path = Path()) -> str:
    """A path from `beside`, else shipped weights by their name, else a name on the hub."""
    shipped = ROOT / FOLDERS["policy"] / typed.lower()
    ours = typed.lower() in shipped_names("policy") and shipped.is_dir()
    return str(shipped) if ours and not (beside / typed).exists() else anchored(typed, beside)


def fetch(weights: str | Path) -> Path:
    """The file or folder of that name, downloaded if it is the hub's. No pickle is fetched."""
    path = Path(anchored(str(weights), Path()))
    if path.exists():
        return path
    if path.is_absolute():
        raise InputError(f"{path} does not exist. Name the checkpoint's folder as `weights`.")
    from huggingface_hub import snapshot_download

    wanted = ["*.safetensors", "*.json", "*.yaml", "*.txt", "*.jinja"]
    try:
        return Path(snapshot_download(str(weights), allow_patterns=wanted))
    except Exception as error:
        raise InputError(
            f"'{weights}' is no folder here, and the hub did not give it "
            f"({str(error).strip().splitlines()[0]}). Download it, and name it as `weights`."
        ) from None


def no_weights(path: Path) -> InputError:
    """The error for a place that has no safetensors file."""
    found = [each.name for each in (path, *path.glob("*"), *path.glob("checkpoints/*"))]
    if pickles := [name for name in found if name.endswith(PICKLES)]:
        return InputError(
            f"{path}: {pickles[0]} is a pickle, which can run code and is never opened. "
            "Convert the checkpoint to safetensors."
        )
    return InputError(f"{path} holds no .safetensors file. Name a checkpoint's folder.")


def shapes_in(path: Path) -> dict[str, tuple[int, ...]]:
    """The tensors of a whole safetensors file, by its header."""
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "pt") as file:
            return {name: tuple(file.get_slice(name).get_shape()) for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise InputError(
            f"{path} is cut short, or is no safetensors file ({error}). Download or copy it again."
        ) from None


def read_settings(path: Path) -> Any:
    """A YAML or JSON file that a training run wrote."""
    if not path.is_file():
        raise InputError(f"{path} is missing. Copy it from the training run.")
    return files.read_yaml(path, typed=True)


def digest(paths: Iterable[Path]) -> str:
    """SHA-256 of the files, one after another."""
    total = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: total)
    return total.hexdigest()


def placement(device: Device, precision: Precision) -> tuple[Device, Precision]:
    """`auto` is a GPU if there is one, and bfloat16 where the processor has it."""
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("device: torch finds no CUDA GPU here. Set it to auto or cpu.")
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    if precision == "auto":
        precision = "bfloat16" if has_bfloat16(device) else "float32"
    return device, precision


def has_bfloat16(device: str) -> bool:
    import torch

    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(
        torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )
