"""Which classes have lesions, and which are all background."""

from collections import Counter
from collections.abc import Sequence

from radloom.cohort.labels import means_no_lesion

STRAY_MARKS = 0.25  # a class with less than this part of the best-marked class's share counts as unmarked


def normal_classes(classes: Sequence[str], labels: Sequence[str], has_marks: Sequence[bool]) -> list[str]:
    """Of two classes the negative one, and of more those that are named so; but never a marked one."""
    sizes = Counter(labels)
    marked = Counter(label for label, marks in zip(labels, has_marks, strict=True) if marks)
    shares = {name: marked[name] / max(sizes[name], 1) for name in classes}
    least = STRAY_MARKS * max(shares.values())
    unmarked = [name for name in classes if not marked[name] or shares[name] < least]
    if len(classes) == 2:
        return [name for name in unmarked if name == classes[0]]
    # Where no name says so, the marks do.
    normal = list(filter(means_no_lesion, unmarked)) or unmarked
    return normal if len(normal) < len(classes) else []
