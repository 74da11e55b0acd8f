"""The first layers of Whisper's encoder in PyTorch, for a whole clip or step by step."""

from collections.abc import Callable

import torch
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional

from ...core.features.log_mel import BANDS, FLOOR

HEAD_WIDTH = 64
STEP_TOKENS = 10  # of 40 ms each
STEM_REACH = 3  # the frames that the two convolutions use up

Recall = Callable[[Tensor], Tensor]
"""From a layer's input for some steps to its input one step earlier; zeros at a turn's start."""


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0])
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer


def _norm(weight: Tensor, bias: Tensor) -> nn.LayerNorm:
    layer = nn.LayerNorm(len(weight))
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer


def _neighbourhoods(frames: Tensor, stride: int, padded: bool) -> Tensor:
    """Each frame beside its two neighbours: a convolution becomes a product, which quantises."""
    if padded:
        frames = functional.pad(frames, (0, 0, 1, 1))
    return torch.cat([frames[:, :-2:stride], frames[:, 1:-1:stride], frames[:, 2::stride]], dim=2)


def _halve(tokens: Tensor) -> Tensor:
    return (tokens[:, ::2] + tokens[:, 1::2]) / 2


def _split_heads(tokens: Tensor) -> Tensor:
    return tokens.view(*tokens.shape[:2], -1, HEAD_WIDTH).transpose(1, 2)


class Layer(nn.Module):  # type: ignore[misc]
    def __init__(self, weights: dict[str, Tensor], prefix: str) -> None:
        super().__init__()

        def pair(name: str) -> tuple[Tensor, Tensor]:
            weight = weights[f"{prefix}.{name}.weight"]
            return weight, weights.get(f"{prefix}.{name}.bias", torch.zeros(len(weight)))

        keys_values = zip(pair("self_attn.k_proj"), pair("self_attn.v_proj"), strict=True)
        self.attention_norm = _norm(*pair("self_attn_layer_norm"))
        self.queries = _linear(*pair("self_attn.q_proj"))
        self.keys_values = _linear(*map(torch.cat, keys_values))
        self.mix = _linear(*pair("self_attn.out_proj"))
        self.feed_norm = _norm(*pair("final_layer_norm"))
        self.widen = _linear(*pair("fc1"))
        self.narrow = _linear(*pair("fc2"))

    def forward(self, tokens: Tensor, earlier: Tensor) -> Tensor:
        """`tokens` attend to the `earlier` ones too, which cost little more."""
        normed = self.attention_norm(torch.cat([earlier, tokens], dim=1))
        queries = _split_heads(self.queries(normed[:, earlier.shape[1] :]))
        keys, values = _split_heads(self.keys_values(normed)).chunk(2, dim=1)
        attended = functional.scaled_dot_product_attention(queries, keys, values)
        tokens = tokens + self.mix(attended.transpose(1, 2).flatten(2))
        return tokens + self.narrow(functional.gelu(self.widen(self.feed_norm(tokens))))


class WhisperTrunk(nn.Module):  # type: ignore[misc]
    """Takes (blocks, frames, BANDS) of log-mel, and gives every layer's tokens side by side."""

    def __init__(self, hub_name: str, layers: int) -> None:
        super().__init__()
        prefix = "model.encoder."
        with safe_open(hf_hub_download(hub_name, "model.safetensors"), "pt") as stored:
            weights = {
                name.removeprefix(prefix): stored.get_tensor(name).float()
                for name in stored.keys()  # noqa: SIM118 (not a mapping)
                if name.startswith(prefix)
            }
        first = weights["conv1.weight"]
        # The bands above 4 kHz are always at the floor, so their share is a constant.
        first_bias = weights["conv1.bias"] + FLOOR * first[:, BANDS:].sum(dim=(1, 2))
        self.first = _linear(first[:, :BANDS].mT.flatten(1), first_bias)
        self.second = _linear(weights["conv2.weight"].mT.flatten(1), weights["conv2.bias"])
        self.positions = weights["embed_positions.weight"]
        # A copy, or the exported network would hold the whole table.
        self.step_positions = self.positions[: 4 * STEP_TOKENS].clone().unsqueeze(0).chunk(2, dim=1)
        self.layers = nn.ModuleList(Layer(weights, f"layers.{i}") for i in range(layers))
        self.width = len(first_bias)

    def whole(self, frames: Tensor) -> Tensor:
        """As Whisper hears it: a token every 20 ms, each attending to all."""
        tokens = self._stem(frames, padded=True)
        tokens = tokens + self.positions[: tokens.shape[1]]
        outputs = []
        for layer in self.layers:
            tokens = layer(tokens, tokens[:, :0])
            outputs.append(functional.layer_norm(tokens, (self.width,)))
        return torch.cat(outputs, dim=2)

    def steps(self, frames: Tensor, recall: Recall) -> Tensor:
        """`STEP_TOKENS` for the newest 400 ms of each block, attending to the step before.

        After the first layer a token spans 40 ms, which halves the cost for little loss.
        """
        tokens = self._stem(frames[:, -4 * STEP_TOKENS - STEM_REACH :], padded=False)
        before, now = self.step_positions
        outputs: list[Tensor] = []
        for layer in self.layers:
            tokens = layer(tokens + now, recall(tokens) + before)
            if not outputs:
                tokens, before, now = map(_halve, (tokens, before, now))
            outputs.append(functional.layer_norm(tokens, (self.width,)))
            tokens = tokens - now
        return torch.cat(outputs, dim=2)

    def _stem(self, frames: Tensor, padded: bool) -> Tensor:
        hidden = functional.gelu(self.first(_neighbourhoods(frames, 1, padded)))
        return functional.gelu(self.second(_neighbourhoods(hidden, 2, padded)))
