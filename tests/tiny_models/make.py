"""Makes tiny GGUF models with random weights, each with a family's real architecture and vocabulary.

Usage: make.py VOCABULARIES OUTPUT, where the first folder has llama.cpp's `ggml-vocab-*.gguf` files.
"""

import struct
import sys
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from families import FAMILIES, Family
from gguf import GGUFValueType, GGUFWriter, TokenType
from weights import FEED_FORWARD, HEAD, HEADS, WIDTH, Weights

TRAINED_WINDOW = 32768
# A random model would never end a line, a JSON string or an object, so these tokens are favoured.
CLOSING_TOKENS = ["Ċ", "<0x0A>", '"', "}"]
# The `struct` format of each type of number, by its code in a GGUF file.
NUMBER_FORMATS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}


def read_value(file: BinaryIO, kind: int) -> Any:
    if kind == GGUFValueType.STRING:
        return file.read(read_value(file, GGUFValueType.UINT64)).decode()
    if kind == GGUFValueType.ARRAY:
        item_kind, length = struct.unpack("<IQ", file.read(12))
        return [read_value(file, item_kind) for _ in range(length)]
    layout = "<" + NUMBER_FORMATS[kind]
    return struct.unpack(layout, file.read(struct.calcsize(layout)))[0]


@cache
def read_metadata(path: Path) -> dict[str, Any]:
    """Reads a GGUF file's keys, which `gguf.GGUFReader` does far more slowly for a vocabulary."""
    metadata = {}
    with path.open("rb") as file:
        _magic, _version, _tensors, keys = struct.unpack("<4sIQQ", file.read(24))
        for _ in range(keys):
            key = read_value(file, GGUFValueType.STRING)
            metadata[key] = read_value(file, read_value(file, GGUFValueType.UINT32))
    return metadata


def add_vocabulary(writer: GGUFWriter, family: Family, source: dict[str, Any]) -> list[str]:
    """Writes the vocabulary with the family's own tokens in their places, and returns all its tokens."""
    tokens: list[str] = list(source["tokenizer.ggml.tokens"])
    types = list(source["tokenizer.ggml.token_type"])
    for index, token in enumerate(tokens):
        if token == f"[PAD{index}]":
            types[index] = TokenType.UNUSED.value
    for kind, replacements in [(TokenType.CONTROL, family.control_tokens), (TokenType.USER_DEFINED, family.tags)]:
        for index, token in replacements.items():
            tokens[index] = token
            types[index] = kind.value
    writer.add_tokenizer_model(source["tokenizer.ggml.model"])
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    if "tokenizer.ggml.merges" in source:
        writer.add_token_merges(source["tokenizer.ggml.merges"])
    else:
        writer.add_token_scores(source["tokenizer.ggml.scores"])
    writer.add_bos_token_id(source["tokenizer.ggml.bos_token_id"])
    writer.add_eos_token_id(tokens.index(family.end_token))
    return tokens


def add_hyperparameters(writer: GGUFWriter, family: Family) -> None:
    writer.add_name(family.name)
    writer.add_chat_template(family.template)
    writer.add_context_length(TRAINED_WINDOW)
    writer.add_block_count(len(family.layers))
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(FEED_FORWARD)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(1)
    writer.add_rope_dimension_count(HEAD)
    writer.add_layer_norm_rms_eps(1e-6)
    for key, value in family.metadata.items():
        # llama.cpp wants a single whole number to be unsigned.
        kind = GGUFValueType.UINT32 if type(value) is int else GGUFValueType.get_type(value)
        writer.add_key_value(key, value, kind)


def write_model(path: Path, family: Family, vocabularies: Path) -> None:
    writer = GGUFWriter(path, family.architecture)
    add_hyperparameters(writer, family)
    tokens = add_vocabulary(writer, family, read_metadata(vocabularies / f"ggml-vocab-{family.vocabulary}.gguf"))
    closing = [tokens.index(token) for token in CLOSING_TOKENS if token in tokens]
    weights = Weights(np.random.default_rng(list(path.name.encode())))
    tensors = weights.ends(len(tokens), closing, tokens.index(family.end_token))
    for index, layer in enumerate(family.layers):
        tensors |= {f"blk.{index}.{name}": tensor for name, tensor in layer(weights).items()}
    for name, tensor in tensors.items():
        writer.add_tensor(name, tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    for stem, family in FAMILIES.items():
        write_model(Path(sys.argv[2], f"{stem}.gguf"), family, Path(sys.argv[1]))
