"""Training on one process or several, through Accelerate.

Every process draws the same batch and takes a share of it. Losses and batch statistics are over the whole batch, so the
result is the one that a single process would get.
"""

import atexit
import gc
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import accelerate
import torch
import torch.distributed.nn.functional
from torch import nn

from rate_core import RateError

T = TypeVar("T")


@cache
def accelerator() -> accelerate.Accelerator:
    """This process's. A GPU that has bfloat16 trains in it."""
    gc.freeze()  # it collects garbage at every stage, and would otherwise walk all of torch's modules each time
    atexit.register(gc.unfreeze)  # or extension modules report leaks
    gpu = torch.cuda.is_available()
    torch.backends.cudnn.benchmark = True
    mixed = gpu and torch.cuda.is_bf16_supported(including_emulation=False)
    return accelerate.Accelerator(cpu=not gpu, mixed_precision="bf16" if mixed else "no")


def size() -> int:
    """How many processes there are."""
    return torch.distributed.get_world_size() if torch.distributed.is_initialized() else 1


@cache
def _hosts() -> list[str]:
    return accelerate.utils.gather_object([socket.gethostname()])


def machine() -> int:
    """This machine's number among the run's."""
    return list(dict.fromkeys(_hosts())).index(socket.gethostname())


def neighbours() -> tuple[int, int]:
    """This process's place among those on its machine, and their number."""
    hosts, rank = _hosts(), accelerator().process_index
    return hosts[:rank].count(hosts[rank]), hosts.count(hosts[rank])


@contextmanager
def sharing(jobs: Sequence[T]) -> Iterator[Sequence[T]]:
    """This process's share of its machine's `jobs`, one at least. Once the block has ended, all of them are done."""
    place, count = neighbours()
    yield jobs[place::count] or jobs[:1]
    accelerator().wait_for_everyone()


def everywhere(holds: bool) -> bool:
    """Whether `holds` is true in every process."""
    return all(accelerate.utils.gather_object([holds]))


def local_rows(count: int) -> slice:
    """This process's share of `count` rows."""
    rank = accelerator().process_index
    return slice(count * rank // size(), count * (rank + 1) // size())


def from_leader(find: Callable[[], T]) -> T:
    """What `find` gives, or the `RateError` that it raises, in the first process. Only that one reads a run's files."""
    try:
        outcome = [find() if accelerator().is_main_process else None]
    except RateError as error:
        outcome = [error]  # type: ignore[list-item]
    (found,) = accelerate.utils.broadcast_object_list(outcome)
    if isinstance(found, RateError):
        raise found
    return found


def total(tensor: torch.Tensor) -> torch.Tensor:
    """The sum over all processes, through which gradients flow."""
    return torch.distributed.nn.functional.all_reduce(tensor) if size() > 1 else tensor


def gather_rows(local: torch.Tensor, count: int) -> torch.Tensor:
    """All `count` rows, (count, features), from each process's `local_rows`."""
    rows = local_rows(count)
    return total(nn.functional.pad(local, (0, 0, rows.start, count - rows.stop)))


def batch_mean(values: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
    """The whole batch's mean of `values` where `mask`, which broadcasts to them, is set; zero if that is nowhere."""
    values = values.float()
    if mask is None:
        sums = [values.sum(), torch.full((), values.numel(), dtype=values.dtype, device=values.device)]
    else:
        sums = [(values * mask).sum(), mask.expand_as(values).sum(dtype=values.dtype)]
    summed, count = total(torch.stack(sums))
    return summed / count.clamp(min=1)


class BatchNorm(nn.BatchNorm2d):
    """Torch's own shared batch norm needs GPUs, and so could not be tested against one process."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if not self.training or size() == 1:
            return super().forward(x)
        assert self.running_mean is not None and self.running_var is not None and self.num_batches_tracked is not None
        values, axes = x.float(), (0, 2, 3)
        sums = total(torch.stack([values.sum(axes), torch.full_like(self.weight, values[:, 0].numel())]))
        mean, count = sums[0] / sums[1], sums[1]
        centred = values - mean[:, None, None]
        variance = total(centred.square().sum(axes)) / count
        with torch.no_grad():
            self.running_mean.lerp_(mean, self.momentum or 0.0)
            self.running_var.lerp_(variance * count / (count - 1), self.momentum or 0.0)
            self.num_batches_tracked += 1
        scale = self.weight * (variance + self.eps).rsqrt()
        return (centred * scale[:, None, None] + self.bias[:, None, None]).to(x.dtype)


def share_batch_norms(module: nn.Module) -> None:
    """Have each batch norm of `module` take its statistics from the whole batch."""
    for layer in module.modules():
        if type(layer) is nn.BatchNorm2d:
            layer.__class__ = BatchNorm
