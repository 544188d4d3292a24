"""What sets each family of models apart: its layers, its own tokens and its chat template."""

from collections.abc import Callable
from dataclasses import dataclass, field

from weights import CONVOLUTION, HEAD, HEADS, WIDTH, Tensors, Weights


@dataclass
class Family:
    name: str
    architecture: str
    layers: list[Callable[[Weights], Tensors]]
    # Names one of llama.cpp's vocabulary files, which `scripts/install-tools` must list too.
    vocabulary: str
    end_token: str
    template: str
    metadata: dict[str, object]
    # Tokens that replace the vocabulary's, by id. Unlike a control token, a tag also arises from plain text.
    control_tokens: dict[int, str] = field(default_factory=dict)
    tags: dict[int, str] = field(default_factory=dict)


TOOL_LIST = """\
Tools:
{% for tool in tools %}
{{ tool | tojson }}
{% endfor %}
To use one, write <tool_call>{"name": NAME, "arguments": OBJECT}</tool_call>"""
CONTENT_AND_CALLS = """\
{% if message.role == 'tool' %}<tool_response>{{ message.content }}</tool_response>
{%- else %}{{ message.content }}{% endif %}
{% for call in message.tool_calls or [] %}
<tool_call>{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}</tool_call>
{%- endfor %}"""
THINKING_SWITCH = "{% if enable_thinking is false %}<think>\n\n</think>\n\n{% endif %}"


def template(turn_start: str, role_end: str, turn_end: str, *, tools: bool = False, thinking: bool = False) -> str:
    """Writes a chat template in which each turn opens with its role."""
    tools_turn = "{% if tools %}" + turn_start + "system" + role_end + TOOL_LIST + turn_end + "{% endif %}"
    content = CONTENT_AND_CALLS if tools else "{{ message.content }}"
    turn = turn_start + "{{ message.role }}" + role_end + content + turn_end
    opening = turn_start + "assistant" + role_end + (THINKING_SWITCH if thinking else "")
    turns = "{% for message in messages %}" + turn + "{% endfor %}"
    return (tools_turn if tools else "") + turns + "{% if add_generation_prompt %}" + opening + "{% endif %}"


def numbered(first_id: int, tokens: str) -> dict[int, str]:
    return dict(enumerate(tokens.split(), first_id))


CHATML = ("<|im_start|>", "\n", "<|im_end|>\n")
QWEN_CONTROL_TOKENS = numbered(151659, "<|fim_prefix|> <|fim_middle|> <|fim_suffix|> <|fim_pad|>")
QWEN_CONTROL_TOKENS |= numbered(151663, "<|repo_name|> <|file_sep|>")
QWEN2_TAGS = numbered(151657, "<tool_call> </tool_call>")
QWEN3_TAGS = QWEN2_TAGS | numbered(151665, "<tool_response> </tool_response> <think> </think>")

FAMILIES = {
    "qwen2": Family(
        name="Tiny Qwen2.5 Coder",
        architecture="qwen2",
        layers=[Weights.qwen2_layer] * 2,
        vocabulary="qwen2",
        end_token="<|im_end|>",
        template=template(*CHATML, tools=True),
        metadata={"tokenizer.ggml.pre": "qwen2"},
        control_tokens=QWEN_CONTROL_TOKENS,
        tags=QWEN2_TAGS,
    ),
    # Qwen3 has the tokens for filling in the middle too, although it is no model for code.
    "qwen3": Family(
        name="Tiny Qwen3",
        architecture="qwen3",
        layers=[Weights.qwen3_layer] * 2,
        vocabulary="qwen2",
        end_token="<|im_end|>",
        template=template(*CHATML, tools=True, thinking=True),
        metadata={"tokenizer.ggml.pre": "qwen2"},
        control_tokens=QWEN_CONTROL_TOKENS,
        tags=QWEN3_TAGS,
    ),
    # The fourth layer of SmolLM3 is the first without a position encoding.
    "smollm3": Family(
        name="Tiny SmolLM3",
        architecture="smollm3",
        layers=[Weights.llama_layer] * 4,
        vocabulary="llama-bpe",
        end_token="<|im_end|>",
        template=template(*CHATML, tools=True, thinking=True),
        metadata={"tokenizer.ggml.pre": "smaug-bpe"},
        control_tokens=numbered(128011, "<|im_start|> <|im_end|>"),
        tags=numbered(128002, "<think> </think>")
        | numbered(128013, "<tool_response> </tool_response> <tool_call> </tool_call>"),
    ),
    # Granite 3 shares StarCoder's vocabulary with Refact. It has no tokens for these tool calls' tags.
    "granite": Family(
        name="Tiny Granite",
        architecture="granite",
        layers=[Weights.llama_layer] * 2,
        vocabulary="refact",
        end_token="<|end_of_text|>",
        template=template("<|start_of_role|>", "<|end_of_role|>", "<|end_of_text|>\n", tools=True),
        metadata={"tokenizer.ggml.pre": "refact", "granite.logit_scale": 1.1, "granite.residual_scale": 0.9},
        control_tokens={0: "<|end_of_text|>"} | numbered(49152, "<|start_of_role|> <|end_of_role|>"),
    ),
    "llama": Family(
        name="Tiny Llama 2",
        architecture="llama",
        layers=[Weights.llama_layer] * 2,
        vocabulary="llama-spm",
        end_token="</s>",
        template="{{ bos_token }}" + template("<|", "|>\n", "{{ eos_token }}\n"),
        metadata={},
    ),
    "sliding": Family(
        name="Tiny Gemma 3",
        architecture="gemma3",
        layers=[Weights.gemma3_layer] * 2,
        vocabulary="llama-spm",
        end_token="<end_of_turn>",
        template="{{ bos_token }}" + template("<start_of_turn>", "\n", "<end_of_turn>\n"),
        metadata={
            "tokenizer.ggml.add_space_prefix": False,
            "gemma3.attention.sliding_window": 64,
            "gemma3.attention.sliding_window_pattern": 2,
        },
        control_tokens=numbered(31998, "<start_of_turn> <end_of_turn>"),
    ),
    "hybrid": Family(
        name="Tiny Qwen3.5",
        architecture="qwen35",
        layers=[Weights.delta_net_layer, Weights.gated_attention_layer],
        vocabulary="qwen2",
        end_token="<|im_end|>",
        template=template(*CHATML),
        metadata={
            "tokenizer.ggml.pre": "qwen35",
            "qwen35.full_attention_interval": 2,
            "qwen35.rope.dimension_sections": [6, 5, 5, 0],
            "qwen35.ssm.conv_kernel": CONVOLUTION,
            "qwen35.ssm.inner_size": WIDTH,
            "qwen35.ssm.state_size": HEAD,
            "qwen35.ssm.time_step_rank": HEADS,
            "qwen35.ssm.group_count": 1,
        },
    ),
}
