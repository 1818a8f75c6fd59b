import pytest

from radloom import RadloomError
from radloom.features.extractor import Extractor
from radloom.learning.feature_sets import configurations
from radloom.settings import load, read_assignment, read_file, without_strangers


def settings(*assignments):
    return load(*map(read_assignment, assignments))


def configured(*assignments):
    loaded = settings(*assignments)
    return configurations(loaded.evaluation, list(Extractor(loaded.features, masked=False).columns))


def test_later_layers_win_and_lists_replace():
    loaded = settings(
        "preset=mammography", "features.glcm.angles=[90]", "preprocess.flip=false", "positive=007"
    )
    assert (loaded.features.glcm.angles, loaded.features.glcm.levels) == ([90], 8)
    assert (loaded.preprocess.flip, loaded.preprocess.size, loaded.positive) == (False, 1024, "007")
    assert settings("classes=[no, yes]").classes == ["no", "yes"]


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("evaluation.fold=3", "Did you mean `evaluation.folds`"),
        ("folds=3", "Did you mean `evaluation.folds`"),
        ("evaluation.folds=1", "`evaluation.folds` is 1"),
        ("features.dwt.wavelet=morl", "not a discrete wavelet"),
        ("features.families=[gabbor]", "no family 'gabbor'"),
        ("features.families=[shape]", "needs masks"),
        ("evaluation.feature_sets=[gabbor]", "matches no feature"),
        ("preset=lung", "Choose from brain-mri, mammography"),
        ("folds", "expected KEY=VALUE"),
    ],
)
def test_a_wrong_setting_says_what_to_do(assignment, message):
    with pytest.raises(RadloomError, match=message):
        configured(assignment)


def test_by_default_every_classifier_sees_all_and_one_sees_each_family():
    found = configured("features.families=[hist, fft]")
    assert len(found) == 14 and [tuple(name) for name in found][-2:] == [
        ("logistic", "hist"),
        ("logistic", "fft"),
    ]


def test_the_presets_feature_sets():
    brain = configured("preset=brain-mri")
    assert len(brain) == 44 and {len(columns) for columns in brain.values()} == {3}
    sizes = [len(columns) for columns in configured("preset=mammography").values()]
    assert sizes == [10] * 6 + [8, 9, 9] + [11] * 18


def test_a_repeated_heading_is_refused(tmp_path):
    (tmp_path / "twice.yaml").write_text("evaluation: {folds: 3}\nevaluation: {seed: 1}\n")
    with pytest.raises(RadloomError, match="`evaluation` is given twice"):
        read_file(tmp_path / "twice.yaml")


NESTED_ALIASES = (
    "{a0: &a0 [x, x], " + ", ".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]" for n in range(9)) + "}"
)
CHAINED_ALIASES = "[&a0 [x], " + ", ".join(f"&a{n + 1} [*a{n}]" for n in range(40)) + "]"


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("[" * 5000 + "]" * 5000, "nested over 20 levels"),
        ("{a: " * 5000, "nested over 20 levels"),
        (CHAINED_ALIASES, "nested over 20 levels"),
        (NESTED_ALIASES, "aliases that expand"),
        ("&a [*a]", "inside its own anchor"),
        ("!!int x", "not valid YAML"),
        ("!!map [x]", "not valid YAML"),
    ],
    ids=range(7),
)
def test_yaml_that_no_setting_could_be_is_refused(value, cause, tmp_path):
    (tmp_path / "c.yaml").write_text(f"classes: {value}")
    with pytest.raises(RadloomError, match=cause):
        read_file(tmp_path / "c.yaml")
    with pytest.raises(RadloomError, match=cause):
        read_assignment(f"classes={value}")


def test_a_key_of_endless_parts_is_refused():
    with pytest.raises(RadloomError, match="nested over 20 levels"):
        read_assignment("classes" + ".a" * 5000 + "=1")


def test_a_file_may_name_settings_with_dots():
    dotted = {"evaluation.folds": 3, "evaluation": {"repeats": 1}, "features.glcm.levels": 8}
    assert load(dotted) == settings("evaluation.folds=3", "evaluation.repeats=1", "features.glcm.levels=8")
    assert without_strangers(dotted | {"input.folder": "theirs"}) == dotted
    with pytest.raises(RadloomError, match=r"^Unknown setting `evaluation\.fold`\. Did you mean"):
        load({"evaluation.fold": 3})


def test_a_wrong_list_is_explained_once():
    with pytest.raises(RadloomError, match=r"in brackets, such as \[normal,malignant\]"):
        settings("classes=normal,malignant")
    with pytest.raises(RadloomError) as refusal:
        settings("evaluation.classifiers=[svm, random_forest]")
    assert str(refusal.value).count("naive_bayes") == 1
