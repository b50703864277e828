"""Fitting, exporting and measuring the `appearance` model."""

from pathlib import Path

import numpy as np
import torch
from pydantic import JsonValue
from sklearn.metrics import roc_auc_score

from stresslens.faces.alignment import aligned_head, aligned_square
from stresslens.faces.detection import standardised
from stresslens.faces.detector import COARSE_SCALE, find_faces
from stresslens.faces.landmarks import fit_new_face
from stresslens_exporters.appearance.augment import INPUT, MARGIN, augmented, relit
from stresslens_exporters.appearance.network import BLOCKS, ENCODER, AppearanceNet
from stresslens_exporters.calm_faces import list_calm_photos
from stresslens_exporters.own.entries import DataError
from stresslens_exporters.third_party import packaged_file
from stresslens_exporters.torch_export import to_int8_onnx
from stresslens_models.appearance import AppearanceModel
from stresslens_models.arrays import Floats, Pixels
from stresslens_models.folder import ModelError, ModelFolder
from stresslens_models.landmarks import FaceMesh
from stresslens_models.manifest import ModelCard
from stresslens_models.mtcnn import Mtcnn

VARIANTS_PER_PHOTO = 32
# The int8 graph's descriptors must have at least this cosine with the network's.
# The shipped file's least is about 0.94. Its figures, and the tracker's bounds, are of that file.
MIN_AGREEMENT = 0.9


def build(data: Path, out: Path, effort: float, version: str) -> ModelFolder:
    """Fit the model on every second person, and measure it on the others."""
    people = _read_heads(data / "calm_faces")
    fitted, held_out = people[::2], people[1::2]
    if len(held_out) < 2:
        raise DataError("The appearance model needs photos of at least four people.")
    network, rng = AppearanceNet(), np.random.default_rng(0)
    count = max(round(effort * VARIANTS_PER_PHOTO), 2)
    variants = (np.stack([augmented(head, rng) for head in heads * count]) for heads in fitted)
    network.fit([network.rows(torch.from_numpy(each)) for each in variants])

    (folder := out / "appearance").mkdir(parents=True, exist_ok=True)
    samples = torch.from_numpy(np.stack([heads[0][INPUT] for heads in held_out]))
    to_int8_onnx(network.eval(), folder / "model.onnx", (samples[:1], {}), exact_ends=True)
    notice = f"Cut down and quantised from {ENCODER}, by Meta AI, which is under this licence:\n\n"
    apache = packaged_file("huggingface_hub", "LICENSE").read_text(encoding="utf-8")
    (folder / "LICENSE").write_text(notice + apache, encoding="utf-8")
    card = ModelCard(
        name=folder.name,
        version=version,
        description=f"The first {BLOCKS} blocks of DINOv2 in int8: a descriptor of a head, which "
        "tells the people in one recording apart. It is too weak for face recognition.",
        training_data=f"{ENCODER} (Oquab et al. 2023), which learned from web images with no "
        f"labels. Its output is whitened on {len(fitted)} people's photos with made-up poses and "
        "light. The shipped model's are from the London Set (DeBruine and Jones 2017).",
        licence="DINOv2: Apache-2.0, see LICENSE in the model's folder. London Set: CC BY 4.0.",
        input="uint8 RGB (1, 56, 56, 3), from stresslens.faces.alignment.aligned_head.",
    )
    model = AppearanceModel(ModelFolder.write_manifest(folder, card))
    exported = np.array([model(head) for head in samples.numpy()])
    if (agreement := (exported * network(samples).numpy()).sum(axis=1).min()) < MIN_AGREEMENT:
        raise ModelError(f"The export differs from its network: their cosine is {agreement:.3f}.")
    results = _measure(model, held_out, rng)
    return ModelFolder.write_manifest(folder, card.model_copy(update={"results": results}))


def _read_heads(folder: Path) -> list[list[Pixels]]:
    """Return each person's head crops, which are `MARGIN` times as wide as the model's input."""
    detector, mesh = Mtcnn(ModelFolder.find("mtcnn")), FaceMesh(ModelFolder.find("face_mesh"))
    people: dict[str, list[Pixels]] = {}
    for photo in list_calm_photos(folder):
        picture = photo.frame().picture
        if not (found := find_faces(detector, picture, COARSE_SCALE)):
            raise DataError(f"{photo.path} cannot be used: no_face.")
        square = aligned_square(fit_new_face(mesh, picture, found[0]).mesh)
        people.setdefault(photo.person, []).append(aligned_head(picture, square, MARGIN))
    return [people[name] for name in sorted(people)]


def _measure(
    model: AppearanceModel, people: list[list[Pixels]], rng: np.random.Generator
) -> dict[str, JsonValue]:
    """Match each person's first photo with everyone's last photo, in made-up light."""
    known = [heads[0][INPUT] for heads in people]
    probes = [relit(heads[-1], rng) for heads in people for _ in range(4)]
    same = np.eye(len(people)).repeat(4, axis=1).ravel()

    def pixels(head: Pixels) -> Floats:
        return standardised(head.ravel())

    figures: dict[str, JsonValue] = {"people": len(people)}
    for name, describe in (("auc", model), ("baseline_auc_of_raw_pixels", pixels)):
        first, second = (np.array([describe(head) for head in each]) for each in (known, probes))
        figures[name] = round(float(roc_auc_score(same, (first @ second.T).ravel())), 4)
    return {"held_out_people_in_another_photo_and_light": figures}
