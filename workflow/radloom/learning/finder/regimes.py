"""How long, and on what, a tile classifier is trained. These were chosen on the sets in docs/finder.md."""

from typing import NamedTuple

WIDE = 300  # features: more than this come from a network
MOST_LESSONS = 400  # pictures with lesions that teach one tile classifier, and as many without
STEPS_PER_PICTURE, FEWEST_STEPS = 2, 40


class Regime(NamedTuple):
    hidden: int  # units
    steps: int  # in a round
    batch: int = 256  # tiles in a step
    rate: float = 0.01
    noise: float = 0.5  # in standard deviations
    penalty: float = 0.002
    rounds: int = 3
    background: int = 48  # tiles from each picture
    hardest: int = 6  # of those, the ones that the classifier most takes for lesions
    unmarked: int = MOST_LESSONS  # pictures of each kind in a round, which are drawn anew for each
    weight: int = 4  # of the background, against all the lesions


MARKED = Regime(hidden=64, steps=400, background=128, hardest=12, weight=8)
# Its own marks change from round to round, so are not worth learning for long.
SELF_MARKED = Regime(hidden=32, steps=120, rounds=4, unmarked=100)
NETWORK = Regime(hidden=16, steps=120, batch=512, rate=0.002, noise=0.8, penalty=0.005)


def regime_for(features: int, pictures: int, self_marked: bool) -> Regime:
    regime = SELF_MARKED if self_marked else MARKED
    if features > WIDE:
        regime = NETWORK._replace(rounds=regime.rounds)
    return regime._replace(steps=min(regime.steps, max(FEWEST_STEPS, STEPS_PER_PICTURE * pictures)))
