"""Things that go wrong around a running server."""

import json
import shutil
from contextlib import contextmanager, suppress

import psutil

from stresslens_models.folder import MANIFEST, SHIPPED


@contextmanager
def full_disk(*servers):
    """No file may grow, which needs no privilege. Linux alone can set this on another process."""

    def limit(size):
        for server in servers:
            for process in (server.process, *server.process.children()):
                with suppress(psutil.NoSuchProcess):
                    process.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

    limit(0)
    try:
        yield
    finally:
        limit(psutil.RLIM_INFINITY)


@contextmanager
def unmounted(folder):
    """An empty folder is left, as a mount point is."""
    away = folder.rename(folder.with_name("away"))
    folder.mkdir()
    try:
        yield
    finally:
        away.replace(folder)


def install_model(models_dir, version):
    """Put a valid behaviour model with this version into the folder."""
    folder = shutil.copytree(SHIPPED / "behaviour", models_dir / "behaviour", dirs_exist_ok=True)
    manifest = json.loads((folder / MANIFEST).read_bytes())
    (folder / MANIFEST).write_text(json.dumps(manifest | {"version": version}))
    return str(models_dir)
