"""The methods paragraph, from the steps that ran. Each stage words its own part."""

from collections import Counter
from collections.abc import Mapping

from radloom.features.extractor import Extractor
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
    if any(case.ties.picture for case in cases):
        ties.append("copies of one picture")
    if any(case.ties.study for case in cases):
        ties.append("images that shared a DICOM study or PatientID")
    groups = count(len({sample.group for sample in samples}), "group")
    return (
        f"The cohort held {count(len(samples), 'synthetic image' if synthetic else 'image')} "
        f"({some(f'{sizes[name]:,} {name}' for name in classes)}){positive}. They formed {groups}"
        + (f", in which {listed(ties)} stayed together." if ties else ".")
        + ("" if has_patients else " No patient identifiers were available.")
    )


def features_sentence(extractor: Extractor | None, columns: int, masked: bool) -> str:
    if not extractor:
        return f"A given table supplied {count(columns, 'feature')}."
    phrases = "; ".join(family.method(extractor.options[name]) for name, family in extractor.families.items())
    return f"For each {'mask' if masked else 'image'}, {count(columns, 'feature')} were computed: {phrases}."


def software_sentence(versions: Mapping[str, str]) -> str:
    libraries = listed([f"{title} {versions[name]}" for name, title in LIBRARIES.items()])
    return (
        f"The analysis used radloom {versions['radloom']} on Python {versions['python']}, with {libraries}."
    )


def references(extractor: Extractor | None) -> list[str]:
    families = extractor.families.values() if extractor else ()
    return [*(family.reference for family in families if family.reference), *REFERENCES]
