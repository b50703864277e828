"""What the cards of the video models say, before their results are in."""

from stresslens_exporters.own.plan import SHIPPED_STRIDE as STRIDE
from stresslens_exporters.video.recordings import FPS
from stresslens_models import fuse, stg_tcn
from stresslens_models.manifest import Card

PROXY = (
    "These weights have never seen real stress. They learned a proxy: how much of a recording "
    "shows anger, disgust, fear or sadness. To train on your own data, see docs/own-data.md."
)
LICENCE = (
    "FERPlus votes: MIT. London Set: CC BY 4.0. The FER2013 images state no licence, so check that "
    "your use allows a model that was trained on them."
)


def _data(faces: int, people: int) -> str:
    return (
        f"Recordings of 2 to 120 s, cut together from {faces:,} FERPlus training faces (Barsoum et "
        f"al. 2016; images from FER2013, Goodfellow et al. 2013) and from photos of {people} calm "
        "people (Face Research Lab London Set, DeBruine and Jones 2017), with made-up motion, "
        "light and colour. No real video."
    )


def fuse_card(version: str, faces: int, people: int) -> Card:
    return Card(
        name="fuse",
        version=version,
        description=f"FUSE (Gkikas et al., arXiv:2608.10442) at stride {STRIDE}. {PROXY} `stress` "
        "means a third of it or more. The weights treat all frames alike, whatever their order.",
        training_data=_data(faces, people),
        licence=LICENCE,
        input="uint8 RGB (1, k, 48, 48, 3), from stresslens.faces.alignment.aligned_colour and "
        "read as enlarged to 224 px; and which of the k is seen in each frame.",
        labels=fuse.LABELS,
    )


def stg_tcn_card(version: str, faces: int, people: int) -> Card:
    return Card(
        name="stg_tcn",
        version=version,
        description=f"STG-TCN: graph attention over 68 landmarks, and a causal TCN. {PROXY} "
        "`medium` means a third of it or more, and `high` two thirds.",
        training_data=_data(faces, people),
        licence=LICENCE,
        input="For each step: the emotion model's embedding, and the points (68, 2) from "
        "stresslens.faces.alignment.aligned_points.",
        labels=stg_tcn.LABELS,
        fps=FPS,
    )


def verdict_card(version: str, faces: int, photos: int) -> Card:
    return Card(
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
