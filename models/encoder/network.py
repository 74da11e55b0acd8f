"""The first layers of Whisper's encoder in PyTorch, for short unpadded blocks of audio."""

import torch
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional

from ...core.features.log_mel import BANDS, FLOOR

HEAD_WIDTH = 64
STEP_TOKENS = 20  # of 20 ms each


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0])
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer


def _norm(weight: Tensor, bias: Tensor) -> nn.LayerNorm:
    layer = nn.LayerNorm(len(weight))
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer


def _neighbourhoods(frames: Tensor, stride: int) -> Tensor:
    """Each frame beside its two neighbours: a convolution becomes a product, which quantises."""
    padded = functional.pad(frames, (0, 0, 1, 1))
    return torch.cat([padded[:, :-2:stride], padded[:, 1:-1:stride], padded[:, 2::stride]], dim=2)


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

    def forward(self, tokens: Tensor, keep: int) -> Tensor:
        """The last `keep` tokens. They attend to the earlier ones, which cost little more."""
        normed = self.attention_norm(tokens)
        queries = _split_heads(self.queries(normed[:, -keep:]))
        keys, values = _split_heads(self.keys_values(normed)).chunk(2, dim=1)
        attended = functional.scaled_dot_product_attention(queries, keys, values)
        tokens = tokens[:, -keep:] + self.mix(attended.transpose(1, 2).flatten(2))
        return tokens + self.narrow(functional.gelu(self.widen(self.feed_norm(tokens))))


class WhisperTrunk(nn.Module):  # type: ignore[misc]
    """(blocks, frames, BANDS) of log-mel to (blocks, keep, layers × width): the last tokens."""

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
        self.layers = nn.ModuleList(Layer(weights, f"layers.{i}") for i in range(layers))
        self.width = len(first_bias)

    def forward(self, frames: Tensor, *, keep: int = STEP_TOKENS) -> Tensor:
        hidden = functional.gelu(self.first(_neighbourhoods(frames, 1)))
        tokens = functional.gelu(self.second(_neighbourhoods(hidden, 2)))
        tokens = tokens + self.positions[: tokens.shape[1]]
        outputs = []
        for layer in self.layers:
            tokens = layer(tokens, keep)
            outputs.append(functional.layer_norm(tokens, (self.width,)))
        return torch.cat(outputs, dim=2)
