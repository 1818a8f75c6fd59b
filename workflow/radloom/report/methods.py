"""The methods paragraph, from the steps that ran. Each stage words its own part."""

from collections import Counter
from collections.abc import Mapping, Sequence

from radloom.cohort.parts import row_noun
from radloom.features import ibsi
from radloom.features.bins import DEFAULT_BINS
from radloom.features.extractor import Extractor
from radloom.images.facts import Facts
from radloom.images.settings import PreprocessSettings
from radloom.settings import StabilitySettings
from radloom.study.findings import StabilityFindings
from radloom.study.samples import Sample
from radloom.wording import count, listed, some

LIBRARIES = {"snakemake": "Snakemake", "numpy": "NumPy", "scipy": "SciPy", "scikit-learn": "scikit-learn"}
REFERENCES = (
    "Mölder F, et al. Sustainable data analysis with Snakemake. F1000Research 2021;10:33.",
    "Pedregosa F, et al. Scikit-learn: machine learning in Python. JMLR 2011;12:2825-2830.",
)


def cohort_sentence(samples: list[Sample], classes: list[str], synthetic: bool) -> str:
    cases = [sample.case for sample in samples]
    sizes = Counter(case.label for case in cases)
    positive = f", with {classes[1]} as the positive class" if len(classes) == 2 else ""
    has_patients = any(case.ties.patient for case in cases)
    ties = ["images of one patient"] if has_patients else []
    if any(case.ties.group for case in cases):
        ties.append("images of one given group")
    if any(case.ties.picture for case in cases):
        ties.append("copies of one picture")
    if any(case.ties.study for case in cases):
        ties.append("images that shared a DICOM study or PatientID")
    groups = count(len({sample.group for sample in samples}), "group")
    noun = row_noun(each.part for each in samples[0].parts)
    return (
        f"The cohort held {count(len(samples), f'synthetic {noun}' if synthetic else noun)} "
        f"({some(f'{sizes[name]:,} labelled {name}' for name in classes)}){positive}. They formed {groups}"
        + (f", in which {listed(ties)} stayed together." if ties else ".")
        + ("" if has_patients else " No patient identifiers were available.")
    )


def features_sentence(extractor: Extractor | None, columns: int, masked: bool, in_3d: bool = False) -> str:
    if not extractor:
        return f"A given table supplied {count(columns, 'feature')}."
    phrases = "; ".join(
        family.method_for(extractor.options[name], in_3d, extractor.bins)
        if family.method_for
        else family.method(extractor.options[name])
        for name, family in extractor.families.items()
    )
    each = count(len(extractor.columns), "feature")
    return f"For each {'mask' if masked else 'image'}, {each} were computed: {phrases}."


def parts_sentences(samples: Sequence[Sample], regions: Mapping[str, int | str]) -> str:
    """Empty unless cases have several scans, channels or regions."""
    if not (parts := [each.part for each in samples[0].parts]):
        return ""
    scans, channels, names = (list(filter(None, dict.fromkeys(kind))) for kind in zip(*parts, strict=True))
    names = [name if name == str(regions[name]) else f"{name} (label {regions[name]})" for name in names]
    kinds = [
        f"each {kind} ({', '.join(own)})" if kind != "region" else f"each region: {listed(own)}"
        for kind, own in (("scan", scans), ("channel", channels), ("region", names))
        if own
    ]
    text = f"Features were computed separately for {listed(kinds)}. They were joined into one row per case."
    if lacking := sum(len(sample.measured) < len(parts) for sample in samples):
        text += (
            f" In {count(lacking, 'case')}, some of these were missing. Their features were replaced by the "
            "mean of the training fold, and the metadata baseline was told which were missing."
        )
    return text


def stability_sentences(found: StabilityFindings | None, settings: StabilitySettings) -> str:
    if not found:
        return ""
    cases = count(found.cases, "case")
    whose = f"the {cases} of the training part" if found.training_only else f"all {cases}, outside the folds"
    text = (
        "Each mask was grown, shrunk, shifted in a random direction and redrawn with smooth random noise, "
        f"each to a Dice overlap of {settings.dice:g} with the original. A feature's stability was its "
        f"ICC(1,1) over the five masks, computed without labels on {whose}."
    )
    if settings.min_icc is not None:
        kept = sum(feature.kept for feature in found.features)
        text += (
            f" The classifiers saw only the features with an ICC of at least {settings.min_icc:g}: "
            f"{kept:,} of {len(found.features):,}."
        )
    return text


def voxels_sentence(facts: Sequence[Facts]) -> str:
    """The volumes' own resolution. Empty unless they give it."""
    sizes = [(fact.spacing_mm, fact.slice_mm) for fact in facts if fact.spacing_mm and fact.slice_mm]
    if not sizes:
        return ""
    pixels, gaps = (
        " to ".join(dict.fromkeys(f"{end:.3g}" for end in (min(each), max(each))))
        for each in zip(*sizes, strict=True)
    )
    return f"The volumes had pixels of {pixels} mm, in slices {gaps} mm apart."


def ibsi_sentences(extractor: Extractor | None, steps: PreprocessSettings, in_3d: bool) -> str:
    """Discretisation, aggregation and compliance, as IBSI's reporting guidelines ask. It may be empty."""
    if not extractor:
        return ""
    used = {name: family for name, family in extractor.families.items() if name in ibsi.FAMILIES}
    sentences = []
    if any(family.binned for family in (extractor.families if extractor.bins else used).values()):
        lowest = steps.resegment[0] if steps.resegment else None
        sentences.append(f"Values were discretised with {(extractor.bins or DEFAULT_BINS).method(lowest)}.")
    if used.keys() & ibsi.MATRICES:
        where, directions = ("in 3D", 13) if in_3d else ("in 2D", 4)
        sentences.append(
            f"Texture matrices were built {where} without distance weighting. Co-occurrence and run-length "
            f"features were computed for each of {directions} directions and then averaged."
        )
    if used:
        sentences.append(
            "IBSI's families follow its reference manual, and the software matches its benchmark values "
            "for the digital phantom and for configurations C, D and E."
        )
    if used or in_3d:
        sentences.append("A feature that was undefined for a region was left empty.")
    return " ".join(sentences)


def software_sentence(versions: Mapping[str, str]) -> str:
    libraries = listed([f"{title} {versions[name]}" for name, title in LIBRARIES.items()])
    return (
        f"The analysis used radloom {versions['radloom']} on Python {versions['python']}, with {libraries}."
    )


def references(extractor: Extractor | None) -> list[str]:
    families = extractor.families.values() if extractor else ()
    return [*dict.fromkeys(family.reference for family in families if family.reference), *REFERENCES]
