"""Random weights for each kind of layer, under the names that llama.cpp gives them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tensor = NDArray[np.floating[Any]]
Tensors = dict[str, Tensor]

# The length of one head, which is the shortest that lets the engine quantise its cache.
HEAD = 32
HEADS = 2
WIDTH = HEAD * HEADS
FEED_FORWARD = 128
CONVOLUTION = 4
# Sharpens attention, so that a lost cache cell changes the logits instead of vanishing in an average.
QUERY_GAIN = 2.0
# The standard deviation of an ordinary token's logit.
LOGIT_GAIN = 1.5
# With logits this many times as large, a closing token is the likeliest at about one step in six.
CLOSING_GAIN = 5.0
# The token that ends a reply is the likeliest at about one step in thirty.
END_GAIN = 2.5


def norm(length: int, gain: float = 1.0) -> Tensor:
    return np.full(length, gain, np.float32)


@dataclass
class Weights:
    """Draws the tensors of one model."""

    random: np.random.Generator

    def matrix(self, outputs: int, inputs: int, gain: float = 1.0) -> Tensor:
        """Draws a matrix that scales a vector's elements by about `gain`."""
        return self.random.standard_normal((outputs, inputs), np.float32) * np.float32(gain / inputs**0.5)

    def ends(self, vocabulary_size: int, closing_tokens: list[int], end_token: int) -> Tensors:
        """Draws what comes before and after the layers. Tied embeddings would only repeat the last token."""
        output = self.matrix(vocabulary_size, WIDTH, LOGIT_GAIN)
        output[closing_tokens] *= CLOSING_GAIN
        output[end_token] *= END_GAIN
        embeddings = self.matrix(vocabulary_size, WIDTH, WIDTH**0.5)
        # Closing tokens repel each other, or the likeliest reply would be a loop of them.
        embeddings[closing_tokens] -= output[closing_tokens].sum(axis=0)
        return {
            "token_embd.weight": embeddings.astype(np.float16),
            "output_norm.weight": norm(WIDTH),
            "output.weight": output.astype(np.float16),
        }

    def attention(self) -> Tensors:
        return {
            "attn_norm.weight": norm(WIDTH),
            "attn_q.weight": self.matrix(WIDTH, WIDTH, QUERY_GAIN),
            "attn_k.weight": self.matrix(HEAD, WIDTH),
            "attn_v.weight": self.matrix(HEAD, WIDTH),
            "attn_output.weight": self.matrix(WIDTH, WIDTH),
        }

    def normalised_attention(self) -> Tensors:
        return self.attention() | {"attn_q_norm.weight": norm(HEAD, QUERY_GAIN), "attn_k_norm.weight": norm(HEAD)}

    def feed_forward(self, norm_name: str = "ffn_norm") -> Tensors:
        return {
            f"{norm_name}.weight": norm(WIDTH),
            "ffn_gate.weight": self.matrix(FEED_FORWARD, WIDTH),
            "ffn_up.weight": self.matrix(FEED_FORWARD, WIDTH),
            "ffn_down.weight": self.matrix(WIDTH, FEED_FORWARD),
        }

    def llama_layer(self) -> Tensors:
        return self.attention() | self.feed_forward()

    def qwen2_layer(self) -> Tensors:
        lengths = {"attn_q.bias": WIDTH, "attn_k.bias": HEAD, "attn_v.bias": HEAD}
        return self.llama_layer() | {name: self.matrix(1, length)[0] for name, length in lengths.items()}

    def qwen3_layer(self) -> Tensors:
        return self.normalised_attention() | self.feed_forward()

    def gemma3_layer(self) -> Tensors:
        # Gemma scales its embeddings up by this much, which would otherwise drown what the layers add.
        after = norm(WIDTH, WIDTH**0.5)
        return self.qwen3_layer() | {"post_attention_norm.weight": after, "post_ffw_norm.weight": after}

    def gated_attention_layer(self) -> Tensors:
        query_and_gate = {"attn_q.weight": self.matrix(2 * WIDTH, WIDTH)}
        return self.normalised_attention() | query_and_gate | self.feed_forward("post_attention_norm")

    def delta_net_layer(self) -> Tensors:
        channels = 2 * HEAD + WIDTH
        return self.feed_forward("post_attention_norm") | {
            "attn_norm.weight": norm(WIDTH),
            "attn_qkv.weight": self.matrix(channels, WIDTH),
            "attn_gate.weight": self.matrix(WIDTH, WIDTH),
            "ssm_conv1d.weight": self.matrix(channels, CONVOLUTION),
            "ssm_dt.bias": norm(HEADS, 0.0),
            # The state decays slowly, so that one left over from another request would show.
            "ssm_a": norm(HEADS, -0.02),
            "ssm_alpha.weight": self.matrix(HEADS, WIDTH),
            "ssm_beta.weight": self.matrix(HEADS, WIDTH),
            "ssm_norm.weight": norm(HEAD),
            "ssm_out.weight": self.matrix(WIDTH, WIDTH),
        }
