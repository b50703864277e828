"""Both networks learn from FERPlus once. A short last stage then adds any set of calm people."""

from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from stresslens_exporters.calm_faces import CalmFace
from stresslens_exporters.video import cards, train_fuse, train_stg_tcn
from stresslens_exporters.video.export import export_fuse, export_stg_tcn
from stresslens_exporters.video.recordings import Editor
from stresslens_exporters.video.takes import Studio, Takes, digest
from stresslens_models.folder import ModelFolder

TAKES_OF_A_CALM_FACE = 8


class School:
    def __init__(
        self, studio: Studio, takes: Takes, distressed: NDArray[np.bool_], effort: float, work: Path
    ) -> None:
        self._studio = studio
        self._cast = takes, distressed
        self._effort = effort
        # Named for what is learned from, so that other data or another emotion model starts anew.
        self._work = work / f"video-{digest(takes.embeddings, distressed)}"
        self._fuse_work = work / f"fuse-{digest(takes.colours, distressed)}"
        editor = Editor(takes, distressed)
        self._stg_tcn = train_stg_tcn.pretrained(editor, effort, self._work)
        self._fuse = train_fuse.pretrained(editor, effort, self._fuse_work)

    def graduate(self, calm: list[CalmFace], version: str) -> tuple[ModelFolder, ModelFolder]:
        """FUSE and STG-TCN, as model folders with no results in their cards."""
        # Grey and 48 px, like FERPlus, so that neither colour nor detail gives their source away.
        stills = np.array([cv2.cvtColor(f.seen.colour, cv2.COLOR_RGB2GRAY) for f in calm], "u1")
        guests = self._studio.film(stills.repeat(TAKES_OF_A_CALM_FACE, axis=0)) if calm else None
        editor, work = Editor(*self._cast, guests), self._work / f"with-{digest(stills)}"

        takes = editor.takes
        colours, embeddings, points = (
            torch.from_numpy(table[:8, 0].copy())
            for table in (takes.colours, takes.embeddings, takes.points)
        )
        fuse = train_fuse.finished(self._fuse, editor, self._effort, self._fuse_work / work.name)
        export_fuse(fuse, colours, work / "fuse")
        stg_tcn = train_stg_tcn.finished(self._stg_tcn, editor, self._effort, work)
        export_stg_tcn(stg_tcn, embeddings.float(), points, work / "stg_tcn")
        facts = version, len(self._cast[0]), len({face.person for face in calm})
        return (
            ModelFolder.seal(work / "fuse", cards.fuse_card(*facts)),
            ModelFolder.seal(work / "stg_tcn", cards.stg_tcn_card(*facts)),
        )
