"""FSNet, OneNet and the Non-stationary Transformer in PyTorch, at Foretide's sizes and with its shortcuts.

Each maps batch x channel x lookback to a list of forecasts: its own, and then any experts'. The calendar is zeros.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_models import standardised, uniform

WIDTH, WIDE, PHASES = 64, 320, 3


class Convolution(nn.Module):
    """Its memory is never recalled here, which saves PyTorch that work."""

    def __init__(self, taps: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight, self.bias = uniform(taps * inputs, outputs), nn.Parameter(torch.zeros(outputs))
        self.sizes = [taps, outputs // inputs, outputs // inputs]
        self.adapter = nn.Sequential(nn.Linear(taps * outputs, 64), nn.SiLU(), nn.Linear(64, sum(self.sizes)))
        self.slow, self.fast = torch.zeros(2, inputs, taps * outputs)
        self.query = torch.zeros(inputs, sum(self.sizes))
        self.settled: tuple[Tensor, Tensor] | None = None

    def scaled(self, factors: Tensor) -> tuple[Tensor, Tensor]:
        w, b, f = (part.flatten() for part in factors.split(self.sizes, 1))
        return self.weight * w[:, None] * f, self.bias * b * f

    def forward(self, taps: Tensor) -> Tensor:
        weight, bias = self.settled if self.settled and not self.training else self.scaled(self.adapter(self.slow))
        return F.linear(taps, weight.T, bias)

    @torch.no_grad()
    def follow(self) -> None:
        by_tap = self.weight.grad.view(self.sizes[0], len(self.slow), -1)
        direction = F.normalize(by_tap, dim=1).view_as(self.slow)
        self.is_due = F.cosine_similarity(self.fast.lerp_(direction, 0.7).flatten(), self.slow.flatten(), 0) < -0.75
        factors = self.adapter(self.slow.lerp_(direction, 0.1))
        self.query.lerp_(factors, 0.7)
        self.settled = self.scaled(factors)


class Block(nn.Module):
    def __init__(self, length: int, dilation: int, stride: int, wide: int) -> None:
        super().__init__()
        self.reach, self.stride, self.first = dilation * (dilation < length), stride, (length - 1) % stride
        taps = 3 if self.reach else 1
        self.convolutions = nn.ModuleList([Convolution(taps, WIDTH, wide), Convolution(taps, wide, wide)])
        self.skip = nn.Identity() if wide == WIDTH else nn.Linear(WIDTH, wide)

    def taps(self, x: Tensor, first: int, stride: int) -> Tensor:
        if not self.reach:
            return x[:, first::stride]
        padded, length = F.pad(x, (0, 0, self.reach, self.reach)), x.shape[1]
        return torch.cat([padded[:, n * self.reach + first : n * self.reach + length : stride] for n in range(3)], 2)

    def forward(self, x: Tensor) -> Tensor:
        y = self.convolutions[0](self.taps(F.gelu(x), 0, 1))
        y = self.convolutions[1](self.taps(F.gelu(y), self.first, self.stride))
        return y + self.skip(x[:, self.first :: self.stride])


def blocks(length: int, halves: bool, outputs: int) -> nn.Module:
    lengths = [-(-length // 2**n) if halves else length for n in range(11)]
    stack = [Block(lengths[n], 1 if halves else 2**n, 1 + halves, WIDE if n == 10 else WIDTH) for n in range(11)]
    return nn.Sequential(*stack, nn.Dropout(0.1), nn.Linear(WIDE, outputs))


class FsNet(nn.Module):
    def __init__(self, lookback: int, horizon: int, channels: int) -> None:
        super().__init__()
        self.embed, self.blocks = nn.Linear(channels + PHASES, WIDTH), blocks(lookback, True, horizon * channels)

    def forward(self, x: Tensor) -> list[Tensor]:
        x, mean, deviation = standardised(x)
        return [self.blocks(self.embed(F.pad(x.mT, (0, PHASES)))).view(*x.shape[:2], -1) * deviation + mean]


class OneNet(nn.Module):
    def __init__(self, lookback: int, horizon: int, channels: int) -> None:
        super().__init__()
        self.over_time = FsNet(lookback, horizon, channels)
        self.across = nn.Sequential(nn.Linear(lookback, WIDTH), blocks(channels, False, horizon))
        hidden = [nn.Linear(3 * horizon, 32), nn.Dropout(0.1), nn.Tanh(), nn.Linear(32, 32), nn.Dropout(0.1), nn.Tanh()]
        # In a tuple, they stay out of the teacher's parameters.
        self.combiner = nn.Sequential(*hidden, nn.Linear(32, 1)), torch.zeros(channels, 1, requires_grad=True)
        self.optimiser = torch.optim.Adam([*self.combiner[0].parameters(), self.combiner[1]], 1e-3, fused=True)
        self.share = torch.full((channels, 1), 0.5)

    def forward(self, x: Tensor) -> list[Tensor]:
        standard, mean, deviation = standardised(x)
        first, [second] = self.across(standard) * deviation + mean, self.over_time(x)
        return [second.lerp(first, self.share), first, second]

    def combine(self, first: Tensor, second: Tensor, target: Tensor) -> None:
        decider, w = self.combiner
        r = w.detach().sigmoid()
        logits = w.detach() + decider(torch.cat([r * first, (1 - r) * second, target], -1))
        self.optimiser.zero_grad()
        torch.autograd.backward([F.mse_loss(second.lerp(first, each.sigmoid()), target) for each in (logits, w)])
        self.optimiser.step()
        self.share = logits.detach().sigmoid()[0]


class Attention(nn.Module):
    """With its residual and norm. Δ rides on one more feature of each head, so that the fused attention can run."""

    def __init__(self) -> None:
        super().__init__()
        self.query, self.key, self.value, self.output = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.norm = nn.LayerNorm(WIDTH)

    def forward(self, x: Tensor, source: Tensor, tau: Tensor, delta: Tensor | None) -> Tensor:
        parts = self.query(x) * tau, self.key(source), self.value(source)
        q, k, v = (part.unflatten(2, (8, -1)).transpose(1, 2) for part in parts)
        if delta is not None:
            k = torch.cat([k, delta[:, None, :, None].expand(-1, 8, -1, 1)], 3)
            q, v = F.pad(q, (0, 1), value=1), F.pad(v, (0, 1))
        attended = F.scaled_dot_product_attention(q, k, v, is_causal=delta is None, scale=8**-0.5)[..., :8]
        return self.norm(x + self.output(attended.transpose(1, 2).flatten(2)))


class FeedForward(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.inner = nn.Sequential(nn.Linear(WIDTH, 128), nn.GELU(), nn.Linear(128, WIDTH))
        self.norm = nn.LayerNorm(WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(x + self.inner(x))


def circular_taps(x: Tensor) -> Tensor:
    return torch.cat([x.roll(1, 1), x, x.roll(-1, 1)], 2)


class NsTransformer(nn.Module):
    def __init__(self, lookback: int, horizon: int, channels: int) -> None:
        super().__init__()
        self.embed, self.calendar = nn.Linear(3 * channels + PHASES, WIDTH, False), nn.Linear(PHASES, WIDTH, False)
        self.past, self.future = torch.randn(lookback, WIDTH), torch.randn(horizon, WIDTH)
        self.summaries = nn.Linear(3 * lookback, 2, False)
        self.tau, self.delta = (
            nn.Sequential(nn.Linear(2 * channels, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, outputs))
            for outputs in (1, lookback)
        )
        self.attentions = nn.ModuleList(Attention() for _ in range(4))
        self.feeds = nn.ModuleList(FeedForward() for _ in range(3))
        self.norm, self.project = nn.LayerNorm(WIDTH), nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, channels))

    def forward(self, x: Tensor) -> list[Tensor]:
        standard, mean, deviation = standardised(x)
        for_tau, for_delta = self.summaries(circular_taps(x)).unbind(2)
        tau = (5 * (self.tau(torch.cat([for_tau, deviation[..., 0]], 1)) / 5).tanh()).exp()[..., None]
        delta = self.delta(torch.cat([for_delta, mean[..., 0]], 1))
        encoded = self.embed(F.pad(circular_taps(standard.mT), (0, PHASES))) + self.past
        for layer in range(2):
            encoded = self.feeds[layer](self.attentions[layer](encoded, encoded, tau, delta))
        y = self.calendar(torch.zeros(len(x), len(self.future), PHASES)) + self.future
        y = self.attentions[3](self.attentions[2](y, y, tau, None), self.norm(encoded), tau, delta)
        return [self.project(self.feeds[2](y)).mT * deviation + mean]


TEACHERS = {"fsnet": FsNet, "onenet": OneNet, "nstransformer": NsTransformer}
