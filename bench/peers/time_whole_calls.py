"""Times PyTorch on the rows of WholeCalls.java: from wherever the tensors lie until the result is back there."""

from collections.abc import Callable

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from clocks import Call, caller_clock, measure

LAYERS = 32
KEYS = 4096
SECONDS = 0.7

Place = Callable[[torch.Tensor], torch.Tensor]
PLACES: dict[str, Place] = {
    "ordinary": lambda tensor: tensor,
    "pinned": lambda tensor: tensor.pin_memory(),
    "device": lambda tensor: tensor.cuda(),
}


def random(*shape: int) -> torch.Tensor:
    return torch.randn(shape, device="cuda", dtype=torch.bfloat16).cpu()


def forward(length: int, place: Place) -> Call:
    q, k, v, out = (place(random(4, 16, length, 128)) for _ in range(4))

    def call() -> None:
        result = scaled_dot_product_attention(*(x.cuda(non_blocking=True) for x in (q, k, v)), is_causal=True)
        if not out.is_cuda:
            out.copy_(result)

    return call


def decode(place: Place) -> Call:
    """Returns one token's way through all layers, whose caches lie on the card."""
    q, new, out = (place(random(1, heads, 1, 128)) for heads in (32, 8, 32))
    caches = [[random(1, 8, KEYS, 128).cuda() for _ in "kv"] for _ in range(LAYERS)]

    def call() -> None:
        for k, v in caches:
            k[:, :, -1:] = new
            v[:, :, -1:] = new
            result = scaled_dot_product_attention(q.cuda(), k, v, enable_gqa=True)
            if not out.is_cuda:
                out.copy_(result)

    return call


def captured(call: Call) -> Call:
    """Returns the replay, which holds on to the call, and so to its tensors."""
    call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        call()
    return lambda: (graph.replay(), call)


def waiting_clock(call: Call, calls: int) -> float:
    return sum(caller_clock(call, 1) for _ in range(calls))


def best(make: Callable[[], Call]) -> float:
    """Returns the microseconds of the faster of cuDNN and FlashAttention-2, waiting after each call."""
    times = []
    for backend in (SDPBackend.CUDNN_ATTENTION, SDPBackend.FLASH_ATTENTION):
        with sdpa_kernel(backend):
            times.append(1000 * measure(make(), waiting_clock, SECONDS, SECONDS))
    return min(times)


def main() -> None:
    print(f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}")
    for length in (128, 4096):
        for memory, place in PLACES.items():
            print(f"forward 4x16x{length}x128, {memory}\t{best(lambda: forward(length, place)):.1f}")
    steps: dict[str, Callable[[], Call]] = {
        "ordinary": lambda: decode(PLACES["ordinary"]),
        "device": lambda: decode(PLACES["device"]),
        "device, in a graph": lambda: captured(decode(PLACES["device"])),
    }
    for memory, make in steps.items():
        print(f"decoding layer, {KEYS} keys, {memory}\t{best(make) / LAYERS:.1f}")


if __name__ == "__main__":
    main()
