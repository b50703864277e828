import os

import pytest
from hypothesis import settings

from stresslens.models import Models, ModelSet
from stresslens.pipeline import Task, analyse
from tests.media import astronaut, write_video
from tests.servers import serving

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.upper().startswith("STRESSLENS_")]:
    del os.environ[name]


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """The default store of whoever runs the tests stays untouched."""
    os.environ["STRESSLENS_STORE_URL"] = str(tmp_path_factory.mktemp("store"))


@pytest.fixture(scope="session")
def long_clip(tmp_path_factory):
    path = write_video(tmp_path_factory.mktemp("long") / "a.ts", [astronaut()] * 100)
    path.write_bytes(path.read_bytes() * 100)
    return path


@pytest.fixture(scope="session")
def models():
    return Models(ModelSet.find())


@pytest.fixture(scope="session")
def run(models):
    return lambda path, fps=10: analyse(Task(path, path.name, fps, 3600), models)


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", [astronaut()] * 10)


@pytest.fixture(scope="session")
def server():
    with serving() as running:
        yield running
