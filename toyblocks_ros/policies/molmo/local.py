"""Molmo 2 on this machine, through the classes in Transformers. No code of a checkpoint is run."""

from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any

from PIL import Image

from toyblocks_ros.arrays import Array
from toyblocks_ros.errors import InputError
from toyblocks_ros.extras import require
from toyblocks_ros.policies import weights
from toyblocks_ros.policies.molmo.grammar import MOST_TOKENS
from toyblocks_ros.policies.molmo.interface import as_trained
from toyblocks_ros.policies.settings import MolmoSettings

# Training put "Image 1" before even a lone image. The converted chat template leaves it out.
_SEQUENCE = "Image 1<|image|><|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n"
_CONVERT = 'Convert the published checkpoint once, as "Molmo 2" in docs/learned.md describes.'


class LocalMolmo:
    def __init__(self, settings: MolmoSettings, load: bool) -> None:
        try:
            folder = weights.fetch(settings.weights or "")
            self._shards = sorted(folder.glob("*.safetensors"))
            if not self._shards:
                raise weights.no_weights(folder)
        except InputError as error:
            raise InputError(f"{error} {_CONVERT}") from None
        require("molmo", "torch", "torchvision", "transformers", or_else=weights.OR_SERVE)
        stored = sum(
            prod(shape) for each in self._shards for shape in weights.shapes_in(each).values()
        )
        device, precision = weights.placement(settings.device, settings.precision)
        self.settings = as_trained(settings, folder / "config.yaml").model_copy(
            update={"device": device, "precision": precision}
        )
        self._processor = _checked_processor(folder, stored)
        if load:
            self._model = _load(folder, device, precision)

    @cached_property
    def digests(self) -> dict[str, str]:
        return {"molmo": weights.digest(self._shards)}

    def answer(self, image: Array, question: str) -> str:
        model, text = self._model, _SEQUENCE.format(question)
        inputs = self._processor(images=[Image.fromarray(image)], text=text, return_tensors="pt")
        tokens = model.generate(
            **inputs.to(model.device, model.dtype), do_sample=False, max_new_tokens=MOST_TOKENS
        )
        new = tokens[0, inputs["input_ids"].shape[1] :]
        return str(self._processor.decode(new, skip_special_tokens=True))


def _checked_processor(folder: Path, stored: int) -> Any:
    """The processor, if the folder has one and as many values as its configuration calls for."""
    import torch
    from transformers import Molmo2Config, Molmo2ForConditionalGeneration, Molmo2Processor

    try:
        processor = Molmo2Processor.from_pretrained(folder, trust_remote_code=False)
        with torch.device("meta"):
            model = Molmo2ForConditionalGeneration(Molmo2Config.from_pretrained(folder))
    except (OSError, ValueError) as error:
        problem = str(error).partition(". ")[0]
        raise InputError(f"{folder} is not a whole Molmo 2 ({problem}). {_CONVERT}") from None
    if stored < model.num_parameters():
        raise InputError(f"{folder}: tensors are missing or misshapen. {_CONVERT}")
    return processor


def _load(folder: Path, device: str, precision: str) -> Any:
    from transformers import Molmo2ForConditionalGeneration

    loaded: Any = Molmo2ForConditionalGeneration.from_pretrained(
        folder,
        dtype=precision,
        use_safetensors=True,
        ignore_mismatched_sizes=True,
        output_loading_info=True,
    )
    model, report = loaded
    # Transformers would fill these with random values.
    if bad := sorted([*report["missing_keys"], *(each[0] for each in report["mismatched_keys"])]):
        raise InputError(
            f"{folder}: {len(bad)} tensors are missing or misshapen, such as {bad[0]}. {_CONVERT}"
        )
    return model.to(device)
