from radloom.cohort.case import Case, Ties
from radloom.report.methods import cohort_sentence
from radloom.study.samples import Sample


def test_the_methods_say_that_the_given_groups_stayed_together():
    samples = [
        Sample(Case(name, label="ab"[at % 2], ties=Ties(group="g")), "g") for at, name in enumerate("wxyz")
    ]
    text = cohort_sentence(samples, ["a", "b"], synthetic=False)
    assert "They formed 1 group, in which images of one given group stayed together." in text
