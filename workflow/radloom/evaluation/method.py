"""The evaluation's part of the methods paragraph."""

from collections.abc import Collection, Sequence

from radloom.errors import count, listed
from radloom.evaluation.feature_sets import Configuration
from radloom.evaluation.learning.folds import Fold, held_out_folds
from radloom.evaluation.scoring.measures import OVERLAP_VARIANCE
from radloom.evaluation.settings import CLASSIFIERS, EvaluationSettings

UNTUNED = ("bagging", "naive_bayes", "ensemble")


def describe(
    settings: EvaluationSettings,
    tried: Collection[Configuration],
    design: str,
    folds: Sequence[Fold],
    resamples: int,
) -> str:
    classifiers = list(dict.fromkeys(item.classifier for item in tried))
    inner, several = len(held_out_folds(folds[0].inner)), len(folds) > 1
    tuned = [name for name in classifiers if inner and settings.tunes(name) and name not in UNTUNED]
    steps = ["mean imputation", "standardisation"]
    steps += [f"selection of {count(settings.select, 'feature')} by F score"] if settings.select else []
    steps += ["parameter tuning"] * bool(tuned) + ["Platt calibration"] * bool(inner)
    searches = [
        "Bayesian optimisation (tree)"
        if name == "tree" and settings.tree_search == "bayesian"
        else "grid search"
        for name in tuned
    ]
    titles = [CLASSIFIERS[name].format(trees=settings.trees) for name in classifiers]
    sentences = [
        f"Images were classified by {listed(titles)}.",
        f"With {count(len({item.feature_set for item in tried}), 'feature set')}, that made "
        f"{count(len(tried), 'configuration')}, evaluated by {design} with seed {settings.seed}.",
        f"{listed(steps)} were fitted within each training part"
        + f", using {inner} grouped inner folds" * bool(inner)
        + " or, for forests, out-of-bag votes" * bool(inner and "bagging" in classifiers)
        + ".",
        f"Tuning maximised the inner AUC by {listed(sorted(set(searches)))}." if tuned else "",
        "Classes were weighted inversely to their size where the classifier takes weights, and the decision "
        "threshold was the training prevalence." * settings.balance,
        "The headline score is nested: in each training part, the configuration with the best inner AUC was "
        "chosen to score the held-out images.",
        f"AUC compares only images scored by one model. The 95% intervals come from {resamples:,} bootstrap "
        "resamples of the groups"
        + f", with their variance raised by a factor of {OVERLAP_VARIANCE} for the overlap between folds"
        * several
        + ".",
    ]
    return " ".join(sentence[0].upper() + sentence[1:] for sentence in sentences if sentence)
