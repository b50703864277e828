"""The cards of the models that `stresslens-train video` writes, before their results are added."""

from stresslens_exporters.fuse import network as fuse
from stresslens_exporters.own.plan import SHIPPED_STRIDE
from stresslens_exporters.stg_tcn import network as stg_tcn
from stresslens_models.manifest import ModelCard

PROXY = (
    "These weights have never seen real stress. They learned a proxy: how much of a recording "
    "shows anger, disgust, fear or sadness. To train on your own data, see docs/own-data.md."
)
LICENCE = (
    "FERPlus votes: MIT. London Set: CC BY 4.0. The FER2013 images state no licence, so check that "
    "your use allows a model that was trained on them."
)
METHOD_FIELDS = {
    "fuse": fuse.card_fields(
        SHIPPED_STRIDE,
        f"{PROXY} `stress` means a third of it or more. The weights treat all frames alike, "
        "whatever their order.",
    ),
    "stg_tcn": stg_tcn.card_fields(
        f"{PROXY} `medium` means a third of it or more, and `high` two thirds."
    ),
}


def method_card(name: str, version: str, faces: int, people: int) -> ModelCard:
    data = (
        f"Recordings of 2 to 120 s, cut together from {faces:,} FERPlus training faces (Barsoum et "
        f"al. 2016; images from FER2013, Goodfellow et al. 2013) and from photos of {people} calm "
        "people (Face Research Lab London Set, DeBruine and Jones 2017), with made-up motion, "
        "light and colour. No real video."
    )
    return ModelCard(
        name=name, version=version, training_data=data, licence=LICENCE, **METHOD_FIELDS[name]
    )


def verdict_card(version: str, faces: int, photos: int) -> ModelCard:
    return ModelCard(
        name="verdict",
        version=version,
        description="The headline score. For a frame, `calibration` gives the chance that people "
        "would call the face angry, disgusted, afraid or sad. For a window, `combination` weighs "
        "the methods' log-odds into the share of its time that looks so. That is a proxy. It has "
        "never been checked against real stress. Also holds the five states' thresholds.",
        training_data=f"Calibration: {faces:,} FERPlus validation faces (Barsoum et al. 2016). "
        "Combination: recordings cut together from them. Thresholds: the 95th percentile of the "
        f"neutral and happy ones among them, or of {photos} neutral and smiling photos from the "
        "Face Research Lab London Set (DeBruine and Jones 2017), whichever is higher.",
        licence=LICENCE,
        input="A frame's stress state; a window's score by each method.",
        labels=("low", "moderate", "high"),
    )
