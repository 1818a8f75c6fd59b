"""The evaluation's part of the methods paragraph."""

from collections.abc import Collection, Sequence

from radloom.learning.combat import FEWEST_CASES
from radloom.learning.feature_sets import Configuration
from radloom.learning.folds import Fold, held_out_folds
from radloom.learning.learners import LEARNERS
from radloom.learning.selection import CLINICAL, METADATA
from radloom.learning.settings import EvaluationSettings
from radloom.scoring.measures import OVERLAP_VARIANCE
from radloom.wording import count, listed


def describe(
    settings: EvaluationSettings,
    tried: Collection[Configuration],
    design: str,
    folds: Sequence[Fold],
    resamples: int,
    baseline: str,
    covariates: Sequence[str] = (),
    averaged: str = "",
) -> str:
    """`baseline` is what the `metadata` row saw, if it ran. `averaged` is what images were averaged into."""
    classifiers = list(dict.fromkeys(item.classifier for item in tried))
    titles = [LEARNERS[name].title.format(**dict(settings)) for name in classifiers]
    sentences = [
        f"Images were classified by {listed(titles)}.",
        f"With {count(len({item.feature_set for item in tried}), 'feature set')}, that made "
        f"{count(len(tried), 'configuration')}, evaluated by {design} with seed {settings.seed}.",
        *_fitting(settings, classifiers, inner=len(held_out_folds(folds[0].inner))),
    ]
    if settings.harmonise:
        sentences.append(
            "Features were harmonised between sites by ComBat (parametric empirical Bayes, without labels or "
            f"covariates), fitted within each training part. A site with fewer than {FEWEST_CASES} cases "
            "there was left uncorrected."
        )
    if settings.balance:
        sentences.append("Classes were weighted inversely to their size where the classifier takes weights.")
    if point := settings.operating_point:
        sentences.append(f"The decision threshold was set for {point} on each training part's inner folds.")
    elif settings.balance:
        sentences.append("The decision threshold was the training prevalence.")
    if len(tried) > 1:
        sentences.append(
            "The selected model is a calibrated, weighted sum of the classifiers' log probabilities. In each "
            "training part, the weights came from Bayesian model averaging on the inner folds' predictions, "
            "so no held-out image had a say in them."
        )
    if covariates:
        sentences.append(
            f"The clinical model was {LEARNERS[CLINICAL.classifier].title} on {listed(covariates)}. Text was "
            "coded as indicators, and an empty cell had an indicator of its own, with the training mean for "
            "a number. In each training part, the log probabilities of the clinical and the image model were "
            "weighted by their likelihood on the inner folds, summed and calibrated. The gain is the AUC of "
            "that combination minus that of the clinical model, both on the same resamples."
        )
    overlap = f", with their variance raised by a factor of {OVERLAP_VARIANCE} for the overlap between folds"
    sentences += [
        "The AUC ranked each image only against those of the same test part, and pooled the pairs of all "
        f"test parts. The 95% intervals come from {resamples:,} bootstrap resamples "
        f"of the groups{overlap if len(folds) > 1 else ''}.",
    ]
    if averaged:
        sentences.append(f"Each {averaged} was also scored by the mean probability of their images.")
    sentences.append(
        "Calibration was assessed by logistic recalibration, and with two classes, net benefit by a decision "
        "curve."
    )
    if baseline:
        sentences.append(f"As a baseline, {LEARNERS[METADATA.classifier].title} saw only {baseline}.")
    return " ".join(sentences)


def _fitting(settings: EvaluationSettings, classifiers: list[str], inner: int) -> list[str]:
    """What was fitted inside a training part, which had so many inner folds."""
    tuned = {name: search for name in classifiers if inner and (search := settings.search(name))}
    steps, held_out = ["Mean imputation", "standardisation"], ""
    if settings.select:
        steps.append(f"selection of {count(settings.select, 'feature')} by F score")
    if tuned:
        steps.append("parameter tuning")
    if inner:
        steps.append("Platt calibration")
        held_out = f", using {inner} grouped inner folds"
        if any(LEARNERS[name].out_of_bag for name in classifiers):
            held_out += " or, for forests, out-of-bag votes"
    sentences = [f"{listed(steps)} were fitted within each training part{held_out}."]
    if tuned:
        searches = {
            "grid search" if search == "grid" else f"Bayesian optimisation ({name})"
            for name, search in tuned.items()
        }
        sentences.append(f"Tuning maximised the inner AUC by {listed(sorted(searches))}.")
    return sentences
