"""`stresslens doctor`."""

import platform
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import metadata

from stresslens.errors import SettingsError
from stresslens_service.settings import Settings

# The wheels of each group install the same files, and so overwrite each other.
CLASHING = (
    ("onnxruntime", "onnxruntime-gpu", "onnxruntime-directml", "onnxruntime-openvino"),
    (
        *("opencv-python-headless", "opencv-python"),
        *("opencv-contrib-python", "opencv-contrib-python-headless"),
    ),
)


@dataclass(frozen=True)
class Finding:
    topic: str
    text: str
    ok: bool = True


def run() -> bool:
    healthy = True
    for finding in _findings():
        print(f"{'ok' if finding.ok else 'FAULT':6}{finding.topic:11}{finding.text}")
        healthy &= finding.ok
    return healthy


def _findings() -> Iterator[Finding]:
    python = f"Python {platform.python_version()}, {platform.platform()}"
    yield Finding("stresslens", f"{metadata.version('stresslens')} on {python}")
    yield from _packages()
    try:
        settings = Settings.load()
    except SettingsError as error:
        yield Finding("settings", str(error), ok=False)
        return
    keys = len(settings.api_keys) or "no"
    mode = "a cluster" if settings.redis_url else "alone (no Redis)"
    yield Finding("settings", f"{mode}, {settings.workers} worker processes, {keys} API keys")
    folder = tempfile.gettempdir()
    free_gb = shutil.disk_usage(folder).free / 1e9
    yield Finding("uploads", f"wait in {folder} ({free_gb:.1f} GB free)")
    try:
        yield from _dependencies(settings)
        yield from _runtime(settings)
    except ImportError as error:
        yield Finding("packages", f"an import fails, so reinstall: {error}", ok=False)


def _packages() -> Iterator[Finding]:
    installed = {
        d.name.lower().replace("_", "-"): d.version for d in metadata.distributions() if d.name
    }
    for group in CLASHING:
        present = ", ".join(found := [f"{n} {installed[n]}" for n in group if n in installed])
        if len(found) == 1:
            yield Finding("packages", present)
        elif found:
            advice = f"overwrite each other: uninstall them all, then install {group[0]}"
            yield Finding("packages", f"{present} {advice}", ok=False)
        else:
            yield Finding("packages", f"{group[0]} is missing", ok=False)


def _dependencies(settings: Settings) -> Iterator[Finding]:
    from stresslens_workers.errors import Unavailable
    from stresslens_workers.redis_queue import RedisQueue
    from stresslens_workers.store import open_store

    def finding(topic: str, check: Callable[[], None], text: str) -> Finding:
        try:
            check()
        except Unavailable as error:
            return Finding(topic, str(error.__cause__ or error).partition("\n")[0], ok=False)
        return Finding(topic, text)

    kept = f"{settings.store_url} keeps results for {settings.job_ttl_s / 3600:g} hours"
    yield finding("store", lambda: open_store(settings.store_url).check(for_uploads=True), kept)
    if url := settings.redis_url:
        yield finding("redis", RedisQueue(url.get_secret_value()).check, "takes writes")


def _runtime(settings: Settings) -> Iterator[Finding]:
    # Imported here, as a broken installation is what this command is for.
    import av
    import pi_heif
    import PIL

    from stresslens.models import ModelError, providers

    yield Finding("decoder", f"PyAV {av.__version__}, FFmpeg {av.ffmpeg_version_info}")
    yield Finding("photos", f"Pillow {PIL.__version__}, libheif {pi_heif.libheif_version()}")
    yield Finding("providers", ", ".join(providers()))
    try:
        setup = settings.setup()
        setup.load().preload()
    except ModelError as error:
        yield Finding("models", str(error), ok=False)
        return
    for name, folder in setup.models.folders.items():
        where = f"on {setup.device_of(name)}, from {folder.path}"
        yield Finding("models", f"{name} {folder.manifest.version} {where}")
