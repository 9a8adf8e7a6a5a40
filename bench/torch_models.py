"""Foretide's networks in PyTorch, at the same sizes. Each maps batch x channel x lookback to its training outputs."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def standardised(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    variance, mean = torch.var_mean(x, -1, correction=0, keepdim=True)
    deviation = (variance + 1e-5).sqrt()
    return (x - mean) / deviation, mean, deviation


def averaging(length: int) -> Tensor:
    """The moving average of width 25 as a matrix, which PyTorch runs faster than its pooling."""
    sources = (torch.arange(length)[:, None] + torch.arange(-12, 13)).clamp(0, length - 1)
    return F.one_hot(sources, length).float().mean(1).T.contiguous()


def fourier(length: int, bins: int) -> tuple[Tensor, Tensor]:
    """The truncated real DFT and its inverse as real matrices, since `torch.compile` cannot fuse complex numbers."""
    angles = 2 * math.pi * torch.arange(length)[:, None] * torch.arange(bins) / length
    forward = torch.cat([angles.cos(), -angles.sin()], 1)
    copies = torch.where(2 * torch.arange(bins) % length == 0, 1.0, 2.0).repeat(2)
    return forward, (forward * copies / length).T.contiguous()


def times_i(z: Tensor) -> Tensor:
    real, imaginary = z.chunk(2, -1)
    return torch.cat([-imaginary, real], -1)


def uniform(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape).uniform_(-1, 1) / shape[-2] ** 0.5)


def mix(weights: Tensor, x: Tensor) -> Tensor:
    """A product over the first axis. Unlike `tensordot`, `@` follows autocast."""
    return (weights @ x.flatten(1)).view_as(x)


class Lamee(nn.Module):
    def __init__(self, lookback: int, horizon: int, channels: int) -> None:
        super().__init__()
        length = lookback + horizon
        self.horizon, self.average, (self.dft, self.inverse) = horizon, averaging(length), fourier(length, 32)
        self.time, self.bins = uniform(2, length, length), uniform(2, 32, 64)
        self.across = uniform(2, 3, channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        # With the channels first, mixing them is one large product.
        x, mean, deviation = standardised(x.transpose(0, 1).contiguous())
        t = f = F.pad(x, (0, self.horizon))
        trend = torch.zeros(())
        for layer, (time, bins, across) in enumerate(zip(self.time, self.bins, self.across, strict=True)):
            t = t + F.gelu(mix(across[0], t @ time))
            z = f @ self.dft @ torch.cat([bins, times_i(bins)])
            z = mix(across[1], z) + mix(across[2], times_i(z))
            f = f + F.gelu(z @ self.inverse)
            if layer == 0:
                trend = f @ self.average
                f = f - trend
        return ((trend + f + t) * deviation + mean).transpose(0, 1)


class DeepTime(nn.Module):
    """With one ridge solve a step, where the authors' code has one for each window."""

    def __init__(self, lookback: int, horizon: int, channels: int) -> None:
        super().__init__()
        scales = torch.tensor([0.01, 0.1, 1, 5, 10, 20, 50, 100]).repeat(256)
        angles = 2 * math.pi * torch.linspace(0, 1, lookback + horizon).outer(scales * torch.randn(2048))
        self.lookback, self.features = lookback, torch.cat([angles.sin(), angles.cos()], 1)
        self.penalty, self.blocks = nn.Parameter(torch.zeros(())), nn.Sequential()
        for inputs in (4096, 256, 256, 256, 256):
            self.blocks.extend([nn.Linear(inputs, 256), nn.ReLU(), nn.Dropout(0.1), nn.LayerNorm(256)])

    def forward(self, x: Tensor) -> Tensor:
        z = F.pad(self.blocks(self.features), (0, 1), value=1)
        past, future = z[: self.lookback], z[self.lookback :]
        gram = past.T @ past + F.softplus(self.penalty) * torch.eye(257)
        return x @ (past @ torch.linalg.solve(gram, future.T))


class DLinear(nn.Module):
    def __init__(self, lookback: int, horizon: int, channels: int) -> None:
        super().__init__()
        self.average = averaging(lookback)
        self.seasonal, self.trend = nn.Linear(lookback, horizon), nn.Linear(lookback, horizon)

    def forward(self, x: Tensor) -> Tensor:
        trend = x @ self.average
        return self.seasonal(x - trend) + self.trend(trend)


class Fits(nn.Module):
    def __init__(self, lookback: int, horizon: int, channels: int) -> None:
        super().__init__()
        length, bins = lookback + horizon, lookback // 4 + 16
        outputs = bins * length // lookback
        self.dft, self.inverse = fourier(lookback, bins)[0], fourier(length, outputs)[1] * length / lookback
        self.weight, self.bias = uniform(bins, 2 * outputs), uniform(1, 2 * outputs)

    def forward(self, x: Tensor) -> Tensor:
        x, mean, deviation = standardised(x)
        spectrum = x @ self.dft @ torch.cat([self.weight, times_i(self.weight)]) + self.bias
        return spectrum @ self.inverse * deviation + mean


def encoder(layers: int, width: int, heads: int, dropout: float) -> nn.Module:
    """PyTorch's own layer with its fused attention, which is less work than PatchTST's residual scores."""
    stack = [nn.TransformerEncoderLayer(width, heads, 128, dropout, "gelu", batch_first=True) for _ in range(layers)]
    for layer in stack:
        layer.self_attn.dropout = 0.0
    return nn.Sequential(nn.Dropout(dropout), *stack)


class PatchTst(nn.Module):
    def __init__(self, lookback: int, horizon: int, channels: int) -> None:
        super().__init__()
        patches = lookback // 8
        self.embed, self.positions = nn.Linear(16, 16), uniform(patches, 16)
        self.encoder, self.project = encoder(3, 16, 4, 0.3), nn.Linear(16 * patches, horizon)

    def forward(self, x: Tensor) -> Tensor:
        x, mean, deviation = standardised(x)
        patches = F.pad(x, (0, 8), mode="replicate").unfold(-1, 16, 8).flatten(0, 1)
        encoded = self.encoder(self.embed(patches) + self.positions)
        return self.project(encoded.reshape(*x.shape[:2], -1)) * deviation + mean


class ITransformer(nn.Module):
    def __init__(self, lookback: int, horizon: int, channels: int) -> None:
        super().__init__()
        self.embed, self.encoder = nn.Linear(lookback, 128), encoder(2, 128, 8, 0.1)
        self.project = nn.Sequential(nn.LayerNorm(128), nn.Linear(128, horizon))

    def forward(self, x: Tensor) -> Tensor:
        x, mean, deviation = standardised(x)
        # Three more tokens stand for the calendar's.
        encoded = self.encoder(self.embed(F.pad(x, (0, 0, 0, 3))))
        return self.project(encoded[:, :-3]) * deviation + mean


MODELS = {
    "lamee": Lamee,
    "deeptime": DeepTime,
    "dlinear": DLinear,
    "fits": Fits,
    "patchtst": PatchTst,
    "itransformer": ITransformer,
}
