import os
import shutil
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from threadpoolctl import threadpool_limits

from support.cohorts import write_cohort
from support.running import QUICK, ROOT, radloom


@pytest.fixture(scope="session", autouse=True)
def _a_key_of_its_own(tmp_path_factory):
    os.environ["RADLOOM_KEY_FILE"] = str(tmp_path_factory.mktemp("key") / "key")


@pytest.fixture(scope="session", autouse=True)
def _one_thread():
    """Test workers already fill the cores, and BLAS threads would spin against each other."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def shared():
    if not os.environ.get("RADLOOM_TEST_DATA"):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("RADLOOM_TEST_DATA does not name the folder of public images and reference values")
    return Path(os.environ["RADLOOM_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def mias(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mias")
    with tarfile.open(shared / "data/mini-mias.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    yield folder / "all-mias"
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def _finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    write_cohort(folder / "images")
    (folder / "quick.yaml").write_text(QUICK)
    radloom("run", "images", "--config", "quick.yaml", cwd=folder)
    return folder


@pytest.fixture
def finished(_finished, tmp_path):
    """A folder of `images`, `quick.yaml`, and the `results` of a study of them."""
    return Path(shutil.copytree(_finished, tmp_path / "study"))


@pytest.fixture
def clone(tmp_path):
    """A copy of radloom to edit: its `package` folder, and the `env` in which commands run it."""
    shutil.copytree(ROOT / "workflow", tmp_path / "clone/workflow")
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(ROOT / name, tmp_path / "clone")
    workflow = tmp_path / "clone/workflow"
    return SimpleNamespace(package=workflow / "radloom", env={"PYTHONPATH": str(workflow)})


@pytest.fixture(autouse=True)
def _away_from_the_repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
