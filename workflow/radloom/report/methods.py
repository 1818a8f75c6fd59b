"""The methods paragraph, from the steps that ran. Each stage words its own part."""

from collections import Counter
from collections.abc import Mapping

from radloom.base import Record, Section
from radloom.errors import count, listed, some
from radloom.features.extractor import FAMILIES

LIBRARIES = {"snakemake": "Snakemake", "numpy": "NumPy", "scipy": "SciPy", "scikit-learn": "scikit-learn"}
REFERENCES = (
    "Mölder F, et al. Sustainable data analysis with Snakemake. F1000Research 2021;10:33.",
    "Pedregosa F, et al. Scikit-learn: machine learning in Python. JMLR 2011;12:2825-2830.",
)


def cohort_sentence(samples: list[Record], classes: list[str], synthetic: bool) -> str:
    sizes = Counter(row["label"] for row in samples)
    positive = f", with {classes[1]} as the positive class" if len(classes) == 2 else ""
    ties = [
        tie
        for column, tie in (("patient", "images of one patient"), ("picture", "copies of one picture"))
        if any(row.get(column) for row in samples)
    ]
    groups = count(len({row["group"] for row in samples}), "group")
    return (
        f"The cohort held {count(len(samples), 'synthetic image' if synthetic else 'image')} "
        f"({some(f'{sizes[name]:,} {name}' for name in classes)}){positive}. They formed {groups}"
        + (f", in which {listed(ties)} stayed together." if ties else ".")
        + ("" if any(row["patient"] for row in samples) else " No patient identifiers were available.")
    )


def features_sentence(options: Mapping[str, Section], columns: int, masked: bool) -> str:
    if not options:
        return f"A given table supplied {count(columns, 'feature')}."
    phrases = "; ".join(FAMILIES[name].method(chosen) for name, chosen in options.items())
    return f"For each {'mask' if masked else 'image'}, {count(columns, 'feature')} were computed: {phrases}."


def software_sentence(versions: Mapping[str, str]) -> str:
    libraries = listed([f"{title} {versions[name]}" for name, title in LIBRARIES.items()])
    return (
        f"The analysis used radloom {versions['radloom']} on Python {versions['python']}, with {libraries}."
    )


def references(options: Mapping[str, Section]) -> list[str]:
    return [*filter(None, (FAMILIES[name].reference for name in options)), *REFERENCES]
