"""Runs ONNX graphs on the CPU or a GPU. Each model's wrapper knows what its graph means."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import onnxruntime as ort
from numpy.typing import NDArray

from stresslens_models import devices
from stresslens_models.arrays import Floats
from stresslens_models.devices import Device, Provider
from stresslens_models.folder import ModelError, ModelFolder


class Session:
    """Runs a graph on the calling thread and `threads` - 1 others. Inputs are in graph order."""

    def __init__(
        self,
        graph: Path,
        providers: Sequence[Provider] = (devices.CPU,),
        record: Callable[[float], None] = lambda seconds: None,
        threads: int = 1,
    ) -> None:
        options = ort.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.inter_op_num_threads = 1
        try:
            # By default, a provider that fails is swapped for the CPU with only a warning.
            self._session = ort.InferenceSession(graph, options, providers, enable_fallback=0)
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise ModelError(f"{graph} cannot be loaded: {error}") from error
        for name, _ in providers:
            if name not in self._session.get_providers():
                raise ModelError(f"ONNX Runtime could not start its {name}. Its log says why.")
        self._record = record
        self.inputs = {each.name: each.shape for each in self._session.get_inputs()}
        self.input_shapes: list[list[Any]] = list(self.inputs.values())

    def __call__(self, *inputs: NDArray[Any]) -> list[Floats]:
        start_s = time.perf_counter()
        outputs: list[Floats] = self._session.run(None, dict(zip(self.inputs, inputs, strict=True)))
        self._record(time.perf_counter() - start_s)
        return outputs


@dataclass(frozen=True)
class Runtime:
    device: Device = "cpu"
    engine_cache: Path = devices.ENGINE_CACHE
    # This is called after each run, with the model's name and the seconds that it took.
    record: Callable[[str, float], None] = lambda model, seconds: None
    # Threads for each graph that could run on a GPU. A second one only competes with a decoder.
    threads: int = 1

    @property
    def batch(self) -> int:
        """How many frames are scored at once."""
        return 8 if self.device == "cpu" else 64

    def on_cpu(self, folder: ModelFolder, file: str = "model.onnx") -> Session:
        return self._start(folder, file, devices.CPU)

    def on_device(
        self,
        folder: ModelFolder,
        file: str,
        longest: Callable[[Session], int],
        *,
        fp16: bool = False,
    ) -> Session:
        """Start a session on the device. `longest` returns the most that a free axis will hold."""
        if self.device == "cpu":
            return self._start(folder, file, devices.CPU, threads=self.threads)
        if self.device == "cuda":
            return self._start(folder, file, devices.CUDA)
        session = self.on_cpu(folder, file)
        # ONNX Runtime would reuse an engine of other weights, or of another release.
        key = f"{folder.manifest.name}-{folder.checksum[:16]}-{ort.__version__}"
        with _locked(cache := self.engine_cache / key):
            engine = devices.tensorrt(session.inputs, longest(session), cache, fp16=fp16)
            return self._start(folder, file, engine, devices.CUDA)

    def _start(
        self, folder: ModelFolder, file: str, *providers: Provider, threads: int = 1
    ) -> Session:
        record = partial(self.record, folder.manifest.name)
        return Session(folder.file_path(file), providers, record, threads)


DEFAULT_RUNTIME = Runtime()


def providers() -> list[str]:
    return list(ort.get_available_providers())


def find_device(wanted: Device | None, trial: Path) -> Device:
    """Return `wanted` if the `trial` graph starts on it. By default try CUDA, and then the CPU."""
    device = wanted or "cuda"
    try:
        if devices.NAMES[device] not in providers():
            raise ModelError("This is ONNX Runtime's CPU build. Run scripts/install-gpu.")
        if device != "cpu":
            ort.preload_dlls()
            Session(trial, [(devices.NAMES[device], {})])
    except ModelError as error:
        if wanted:
            raise ModelError(f"The device '{wanted}' cannot be used. {error}") from error
        return "cpu"
    return device


@contextmanager
def _locked(cache: Path) -> Iterator[None]:
    """Lock the cache, or processes that start together would read half-written engines."""
    import fcntl  # Windows lacks it, and serves on the CPU or CUDA.

    try:
        cache.mkdir(parents=True, exist_ok=True)
        lock = (cache / "lock").open("w")
    except OSError as error:
        raise ModelError(f"Engines cannot be kept in {cache}: {error.strerror}.") from error
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
