"""Molmo 2's real architecture and processor at a toy size, taught one answer."""

import numpy as np
import torch
import transformers
from PIL import Image
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

IMAGE_TOKENS = [
    "<im_start>",
    "<im_end>",
    "<im_patch>",
    "<im_col>",
    "<low_res_im_start>",
    "<|image|>",
    "<im_low>",
    "<frame_start>",
    "<frame_end>",
    "<|video|>",
]


def build(folder, question, answer):
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    letters = Tokenizer(models.BPE({letter: index for index, letter in enumerate(alphabet)}, []))
    letters.pre_tokenizer, letters.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
    letters.add_tokens([answer[:20], answer[20:]])
    letters.add_special_tokens(["<|im_start|>", "<|im_end|>", *IMAGE_TOKENS])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=letters, eos_token="<|im_end|>", pad_token="<|im_end|>"
    )
    size, ids = {"height": 56, "width": 56}, tokenizer.get_vocab()
    processor = transformers.Molmo2Processor(
        transformers.Molmo2ImageProcessor(size=size, max_crops=2, overlap_margins=[1, 1]),
        transformers.Molmo2VideoProcessor(size=size),
        tokenizer,
    )
    part = {
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_attention_heads": 2,
        "num_key_value_heads": 2,
        "head_dim": 16,
    }
    config = transformers.Molmo2Config(
        vision_config=part | {"num_hidden_layers": 2, "image_size": [56, 56]},
        adapter_config=part | {"vision_feature_layer": [1, 0], "text_hidden_size": 32},
        text_config=part
        | {"num_hidden_layers": 2, "vocab_size": len(ids) - 10, "additional_vocab_size": 10},
        image_start_token_id=ids["<im_start>"],
        image_end_token_id=ids["<im_end>"],
        image_patch_id=ids["<im_patch>"],
        low_res_image_start_token_id=ids["<low_res_im_start>"],
        frame_start_token_id=ids["<frame_start>"],
        frame_end_token_id=ids["<frame_end>"],
    )
    torch.manual_seed(0)
    model = transformers.Molmo2ForConditionalGeneration(config)
    model.generation_config.eos_token_id = model.generation_config.pad_token_id = ids["<|im_end|>"]
    text = f"Image 1<|image|><|im_start|>user\n{question}<|im_end|>\n"
    text += f"<|im_start|>assistant\n{answer}<|im_end|>"
    optimiser, rng = torch.optim.Adam(model.parameters(), 0.01), np.random.default_rng(0)
    for _ in range(40):
        image = Image.fromarray(rng.integers(256, size=(360, 640, 3), dtype=np.uint8))
        inputs = processor(images=[image], text=text, return_tensors="pt")
        logits = model(**inputs).logits[0, -4:-1]
        torch.nn.functional.cross_entropy(logits, inputs["input_ids"][0, -3:]).backward()
        optimiser.step()
        optimiser.zero_grad()
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder
