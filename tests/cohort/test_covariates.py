from pathlib import Path

import numpy as np
import pytest

from radloom.cohort.case import Case
from radloom.cohort.covariates import describe_covariates, encode
from radloom.cohort.table import read_table
from radloom.errors import RadloomError
from radloom.settings import load

GAP = np.nan


def cases_with(cells):
    return [Case(f"case {at}", covariates={"x": cell}) for at, cell in enumerate(cells)]


@pytest.mark.parametrize(
    ("cells", "levels", "values"),
    [
        (["61", "7.5", "", "NA", "unknown", "−2"], [], [61, 7.5, GAP, GAP, GAP, -2]),
        (["61,5", "70,125", "n/a"], [], [61.5, 70.125, GAP]),
        (["1,200.5", "950.25", "1'100"], [], [1200.5, 950.25, 1100]),
        (["1.200,5", "1 100,5", "950,5"], [], [1200.5, 1100.5, 950.5]),
        (["+", "-", "", "+"], ["+", "-"], [0, 1, GAP, 0]),
        (["1+", "2+", "1-"], ["1+", "1-", "2+"], [0, 2, 1]),
        (["none", "1", "2"], ["1", "2", "none"], [2, 0, 1]),
        (["TRUE", "false", "1"], [], [1, 0, 1]),
        (["Never", "never", "never", "none", "?"], ["never", "none"], [0, 0, 0, 1, GAP]),
        (["1", "2", "2.0", "3a"], ["1", "2", "3a"], [0, 1, 1, 2]),
    ],
)
def test_cells_as_people_write_them(cells, levels, values):
    (covariate,) = describe_covariates(["x"], cases := cases_with(cells))
    assert covariate.levels == levels
    np.testing.assert_equal(covariate.values(cases), values)
    assert (encode([covariate], cases)[:, -1] == np.isnan(values)).all()


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*map(str, range(40, 70)), ">90"], "is a number, but case 30 has '>90'"),
        ([f"{day} May" for day in range(1, 31)], "30 different texts"),
        ([*(f"{at},5" for at in range(900, 920)), "1.200"], "case 20 has '1.200'"),
        (["(2.0)", "0.5", "3"], r"is a number, but case 0 has '\(2.0\)'"),
        (["0.5", "0.75-", "3"], "is a number, but case 1 has '0.75-'"),
        (["", "NA"], "empty for every case"),
    ],
)
def test_what_cannot_be_learnt_from_is_refused(cells, message):
    with pytest.raises(RadloomError, match=message):
        describe_covariates(["x"], cases_with(cells))


def read(covariates):
    lines = [
        f"{('alive', 'dead')[at % 2]},{40 + at * 7 % 31},{'xy'[at % 3 > 0]},{at * 0.37 % 1}"
        for at in range(20)
    ]
    Path("t.csv").write_text("\n".join(["label,Age (years),site,glcm_contrast", *lines]))
    return read_table(Path("t.csv"), load({"covariates": covariates}), labelled=True)


def test_a_tables_covariates_are_no_features_however_they_are_spelt():
    cohort, features = read(["age_years", "site"])
    assert list(features) == ["glcm_contrast"] and cohort.classes == ["alive", "dead"]
    assert cohort.cases[1].covariates == {"age_years": "47", "site": "y"}


@pytest.mark.parametrize(
    ("name", "message"), [("sex", "no column for the covariate 'sex'"), ("label", "is the label")]
)
def test_a_wrong_covariate_is_named(name, message):
    with pytest.raises(RadloomError, match=message):
        read([name])


@pytest.mark.parametrize(
    ("training", "new", "message"),
    [
        (["40", "80"], ["30", "95", ""], ""),
        (["40", "80"], ["21900"], "Check its unit"),
        (["40", "80"], [""] * 11, "empty for every new case"),
        (["never", "daily"], ["pipe", "NA"], "'pipe' in the covariate"),
    ],
)
def test_new_cases_are_set_against_the_training_part_alone(training, new, message):
    (covariate,) = describe_covariates(["x"], cases_with(training + new))
    said = covariate.as_in(cases_with(training)).surprise(cases_with(new))
    assert message in said and bool(said) == bool(message)
