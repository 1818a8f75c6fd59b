import site
import sys
import sysconfig
from pathlib import Path

from support.running import ROOT, call, run_examples, summary


def test_the_wheel_runs_the_readme_from_an_empty_folder(tmp_path):
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)  # by way of the sdist
    call(sys.executable, "-m", "venv", "--without-pip", venv := tmp_path / "venv")
    (wheel,) = tmp_path.glob("*.whl")
    call(
        sys.executable,
        "-m",
        "pip",
        "--python",
        venv / "bin/python",
        "install",
        "--no-deps",
        "--no-index",
        wheel,
    )
    # This borrows the dependencies from here, but not the editable radloom, which needs a site folder.
    packages = Path(sysconfig.get_path("purelib", vars={"base": venv}))
    (packages / "borrowed.pth").write_text(site.getsitepackages()[0])
    assert str(packages) in call(venv / "bin/python", "-c", "import radloom; print(radloom.__file__)")
    assert (packages / "radloom/py.typed").exists()

    (empty := tmp_path / "empty").mkdir()
    said = run_examples(ROOT / "README.md", empty, venv / "bin")
    assert [path.name for path in empty.iterdir()] == ["results"] and "synthetic" in said
    scores = summary(empty / "results")
    assert (
        len({classifier for classifier, _ in scores}) == 17
        and 0.7 < float(scores["selected", ""]["auc"]) < 0.97
    )
    assert scores["selected", ""]["cohort"] == "synthetic"
