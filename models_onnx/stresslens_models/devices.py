"""The execution provider, and its options, that ONNX Runtime uses for each device."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path

ENGINE_CACHE = user_cache_path("stresslens")

Device = Literal["cpu", "cuda", "tensorrt"]
Shape = Sequence[int | str | None]
Provider = tuple[str, dict[str, str]]

NAMES: dict[Device, str] = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "tensorrt": "TensorrtExecutionProvider",
}
CPU: Provider = NAMES["cpu"], {}
# The default search benchmarks every convolution anew for each batch size. TF32 would cost three
# digits, for no gain on graphs this small.
CUDA: Provider = NAMES["cuda"], {"cudnn_conv_algo_search": "HEURISTIC", "use_tf32": "0"}


def tensorrt(inputs: Mapping[str, Shape], longest: int, cache: Path, *, fp16: bool) -> Provider:
    """One engine serves every length of the free axes up to `longest`, so none is ever rebuilt."""
    options = {
        "trt_fp16_enable": str(fp16),
        "trt_engine_cache_enable": "True",
        "trt_engine_cache_path": str(cache),
        "trt_timing_cache_enable": "True",
        "trt_timing_cache_path": str(cache),
    }
    for bound, length in (("min", 1), ("opt", longest), ("max", longest)):
        options[f"trt_profile_{bound}_shapes"] = ",".join(
            f"{name}:{'x'.join(str(axis if isinstance(axis, int) else length) for axis in shape)}"
            for name, shape in inputs.items()
            if not all(isinstance(axis, int) for axis in shape)
        )
    return NAMES["tensorrt"], options
