"""DQN in PyTorch: fused Adam, denormals flushed, and the replay in tensors on the device."""

import copy
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional

from peers.harness import OPTIONS, Replay, Run, random_replay, serve
from workloads import GAMMA, RETURN_LIMIT, TARGET_EVERY, Dqn, Text

Way = Callable[[Callable[[], None]], Callable[[], object]]

ACTIVATIONS = {
    "relu": nn.ReLU(inplace=True),
    "tanh": nn.Tanh(),
    "elu": nn.ELU(inplace=True),
    "leaky_relu": nn.LeakyReLU(inplace=True),
    "gelu": nn.GELU(),
    "silu": nn.SiLU(),
}


class Reader(nn.Module):  # type: ignore[misc]
    """Every sentence of the workload is full, so this spends nothing on masks or packing."""

    def __init__(self, text: Text) -> None:
        super().__init__()
        self.embedding = nn.Embedding(text.words, text.embedding)
        self.lstm = nn.LSTM(text.embedding, text.lstm)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        hidden: torch.Tensor = self.lstm(self.embedding(tokens.T))[0]
        return hidden.mean(0)


def prepare(device: str) -> None:
    if device == "cuda" and not torch.cuda.is_available():
        raise SystemExit("PyTorch finds no GPU")
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.backends.cudnn.benchmark = True
    # Left alone, convolutions and LSTMs would use TF32.
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = "tf32" in OPTIONS


def ways(device: str) -> dict[str, Way]:
    """The ways to run an update, by the ends of their labels."""
    graphed: Way = captured if device == "cuda" else lambda update: update
    eager: dict[str, Way] = {"": lambda update: update}
    if device == "cuda":
        eager[", CUDA graph"] = captured
    if "compile" not in OPTIONS:
        return eager
    torch.compiler.reset()  # After a few shapes it would stop compiling, or compile for any shape.
    kept = eager if "eager" in OPTIONS else {}
    return kept | {", compiled": lambda update: graphed(torch.compile(update, dynamic=False))}


def label_of(device: str) -> str:
    kernels = torch.backends.cpu.get_cpu_capability() if device == "cpu" else device
    return f"PyTorch {torch.__version__} for {kernels}"


class InBf16(nn.Module):  # type: ignore[misc]
    """A network under autocast, with its output in fp32."""

    def __init__(self, network: nn.Module, device: str) -> None:
        super().__init__()
        self.network, self.device = network, device

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        with torch.autocast(self.device, torch.bfloat16, cache_enabled=self.device == "cpu"):
            return self.network(x).float()


def in_precision(network: nn.Module, precision: str, device: str) -> nn.Module:
    return InBf16(network, device) if precision == "bf16" else network


def captured(update: Callable[[], None]) -> Callable[[], object]:
    """An update as a CUDA graph. Capture needs a few eager updates on a side stream first."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            update()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        update()
    return lambda: graph.replay()


def make_network(workload: Dqn) -> nn.Sequential:
    layers: list[nn.Module] = []
    channels = workload.stack
    for layer in workload.convolutions:
        layers.append(nn.Conv2d(channels, layer.filters, layer.kernel, layer.stride, layer.pad))
        layers.append(nn.ReLU(inplace=True))
        channels = layer.filters
    if layers:
        layers.append(nn.Flatten())
    if workload.text:
        layers.append(Reader(workload.text))
    for inputs, outputs in pairwise(workload.dense_widths):
        norm = [nn.LayerNorm(outputs)] if workload.layer_norm else []
        layers += [nn.Linear(inputs, outputs), *norm, ACTIVATIONS[workload.activation]]
    return nn.Sequential(*layers[: -1 - workload.layer_norm])


class Learner:
    def __init__(self, workload: Dqn, device: str, layout: torch.memory_format) -> None:
        self.workload = workload
        self.device = device
        self.layout = layout
        self.replay = Replay(*(torch.from_numpy(x).to(device) for x in random_replay(workload)))
        self.window = torch.arange(workload.stack + 1, device=device)
        self.rows = torch.arange(workload.batch, device=device)
        self.atoms = torch.linspace(-RETURN_LIMIT, RETURN_LIMIT, workload.atoms, device=device)
        self.online = in_precision(make_network(workload), workload.precision, device)
        self.online.to(device, memory_format=layout)
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self.adam = torch.optim.Adam(
            self.online.parameters(), workload.learning_rate, fused=True, capturable=device != "cpu"
        )
        self.updates = 0

    def values(self, network: nn.Module, states: torch.Tensor) -> torch.Tensor:
        head = network(states)
        if self.workload.text:
            verbs, objects = head.split(self.workload.text.factors, 1)
            return (verbs[:, :, None] + objects[:, None, :]).flatten(1) / 2
        if not self.workload.dueling:
            return head
        return head[:, :1] + head[:, 1:] - head[:, 1:].mean(1, keepdim=True)

    def gather(self, slots: torch.Tensor) -> list[torch.Tensor]:
        observations = self.replay.observations
        if not self.workload.convolutions:
            return [observations.index_select(0, slots), observations.index_select(0, slots + 1)]
        frames = observations.index_select(0, (slots[:, None] + self.window).flatten())
        frames = frames.unflatten(0, (len(slots), -1))
        stacks = frames[:, :-1], frames[:, 1:]
        dtype = torch.bfloat16 if self.workload.precision == "bf16" else torch.float32
        return [x.to(dtype, memory_format=self.layout).mul_(1 / 255) for x in stacks]

    def update(self) -> None:
        workload = self.workload
        slots = torch.randint(workload.capacity, (workload.batch,), device=self.device)
        loss = (self.cross_entropy if workload.atoms > 1 else self.td_loss)(
            slots, *self.gather(slots)
        )
        self.adam.zero_grad()
        loss.backward()
        self.adam.step()

    def cross_entropy(
        self, slots: torch.Tensor, states: torch.Tensor, next_states: torch.Tensor
    ) -> torch.Tensor:
        replay, count, rows = self.replay, self.workload.atoms, self.rows

        def logits(network: nn.Module, seen: torch.Tensor) -> torch.Tensor:
            return network(seen).view(len(rows), -1, count)

        with torch.no_grad():
            ahead = logits(self.target, next_states)
            chooser = logits(self.online, next_states) if self.workload.double else ahead
            p = ahead[rows, (chooser.softmax(2) @ self.atoms).argmax(1)].softmax(1)
            moved = replay.rewards[slots, None].addcmul(
                replay.continues[slots, None], self.atoms, value=GAMMA
            )
            places = (moved.clamp_(-RETURN_LIMIT, RETURN_LIMIT) + RETURN_LIMIT) * (
                (count - 1) / (2 * RETURN_LIMIT)
            )
            lower = places.long().clamp_(max=count - 2)
            upper_mass = p * (places - lower)
            targets = torch.zeros_like(p).scatter_add_(1, lower, p - upper_mass)
            targets.scatter_add_(1, lower + 1, upper_mass)
        return functional.cross_entropy(
            logits(self.online, states)[rows, replay.actions[slots]], targets
        )

    def td_loss(
        self, slots: torch.Tensor, states: torch.Tensor, next_states: torch.Tensor
    ) -> torch.Tensor:
        workload, replay = self.workload, self.replay
        with torch.no_grad():
            next_values = self.values(self.target, next_states)
            if workload.double:
                best = self.values(self.online, next_states).argmax(1, keepdim=True)
                bootstrap = next_values.gather(1, best)[:, 0]
            else:
                bootstrap = next_values.amax(1)
            y = replay.rewards[slots].addcmul_(replay.continues[slots], bootstrap, value=GAMMA)
        q = self.values(self.online, states).gather(1, replay.actions[slots, None])[:, 0]
        return functional.mse_loss(q, y) if workload.squared_loss else functional.huber_loss(q, y)

    def runner(self, way: Way) -> Run:
        update = way(self.update)
        steps = 1 if self.device == "cpu" else 50  # A GPU is waited for only now and then.

        def run() -> int:
            for _ in range(steps):
                update()
                self.updates += 1
                if self.updates % TARGET_EVERY == 0:
                    self.target.load_state_dict(self.online.state_dict())
            if self.device != "cpu":
                torch.cuda.synchronize()
            return steps

        return run


def set_ups(workload: Dqn, device: str) -> dict[str, Run]:
    prepare(device)
    if "bf16" in OPTIONS:
        workload = replace(workload, precision="bf16")
    layouts = {label_of(device): torch.contiguous_format}
    if workload.convolutions:
        layouts[f"{label_of(device)}, channels last"] = torch.channels_last
    return {
        label + ending: Learner(workload, device, layout).runner(way)
        for label, layout in layouts.items()
        for ending, way in ways(device).items()
    }


if __name__ == "__main__":
    serve(set_ups)
