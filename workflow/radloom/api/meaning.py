"""Checks that a stored model's features still mean what they did."""

from radloom import probes
from radloom.errors import RadloomError
from radloom.learning.about import About
from radloom.network.weights import find_weights
from radloom.settings import Settings
from radloom.wording import count, some

UPGRADE = "Run the study again with this radloom, and use the model that it writes."


def check_tiles(about: About, settings: Settings) -> None:
    """And the network, if it has one."""
    if settings.network and find_weights(settings.network.name).sha256() != about.network_sha256:
        raise RadloomError(
            f"The network {settings.network.name} is not the one that the model was trained with: its files "
            "differ. Give that one's folder: --set features.network=FOLDER, or load_model(..., network=...)."
        )
    if about.tile_probe and not probes.same_tiles(about.tile_probe, settings, about.masked):
        raise RadloomError(
            f"This radloom computes tiles differently than when the model was trained. {UPGRADE}"
        )


def check_features(about: About, settings: Settings, image_id: str, kind: str) -> None:
    """Refuse an image for whose kind the model's features now come out differently."""
    if about.probes is None:
        references = probes.of_format_1(kind, settings, about.masked, about.columns)
    else:  # if it was not trained on this kind, those that it was trained on must still hold
        kinds = [kind] if kind in about.probes else list(about.probes)
        references = [
            probes.Reference(each, settings, about.masked, about.probed_columns, about.probes[each])
            for each in kinds
        ]
    if changed := list(dict.fromkeys(name for each in references for name in each.changed())):
        raise RadloomError(
            f"{image_id} cannot be scored. For a {kind}, this radloom computes "
            f"{count(len(changed), 'feature')} differently than when the model was trained "
            f"({some(changed, 3)}). {UPGRADE}"
        )
