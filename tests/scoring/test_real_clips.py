"""Checks on clips that no model trained on. They are too few to be accuracy figures."""

import cv2
import numpy as np
import pytest

from stresslens.errors import NotAVideo
from stresslens.media.picture import scaling
from stresslens.options import AnalysisOptions
from stresslens.stream import Stream
from stresslens_exporters.video import clips
from stresslens_models.folder import ModelFolder
from tests.media import SHARED, decode, needs_shared
from tests.service.calls import post

pytestmark = needs_shared
CLIPS = SHARED / "clips"


def test_crying_scores_well_above_laughing(run):
    analysis = run(CLIPS / "crying_then_smiling.mp4")
    scored = [moment for moment in analysis.timeline if moment.face]
    crying = np.mean([m.stress for m in scored if m.t_s < 8])
    laughing = np.mean([m.stress for m in scored if m.t_s >= analysis.video.duration_s - 6])
    assert crying - laughing >= 0.3


@pytest.mark.parametrize("name", ["webcam_a.mp4", "talking_a.mp4", "talking_b.mp4"])
def test_calm_people_are_low(run, name):
    analysis = run(CLIPS / name)
    assert analysis.stress.label == "low"
    assert analysis.video.face_coverage >= 0.95
    assert analysis.warnings == []


@pytest.mark.parametrize("start", [60, 130, 196])
def test_a_quick_turn_of_the_head_is_not_taken_for_another_person(models, start):
    pictures = [frame.picture for frame in decode(CLIPS / "crying_then_smiling.mp4")[1]]
    squeezing = scaling(pictures[0].size[0] / 640, pictures[0].size[1] / 480)
    images = []
    for picture in (pictures + pictures[::-1])[start : start + 60]:
        bgr = picture.rgb(squeezing, (640, 480))[..., ::-1]
        images.append(cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes())
    stream = Stream(models, AnalysisOptions())
    assert {stream.push(image, index / 10).reason for index, image in enumerate(images)} <= {
        None,
        "face_covered",
    }


def test_bottles_have_no_face(run):
    analysis = run(CLIPS / "no_face.mp4")
    assert (analysis.stress.label, analysis.stress.reason) == ("unknown", "no_face")
    assert analysis.video.max_faces == 0


def test_a_title_card_has_no_face(run):
    timeline = run(CLIPS / "face_then_none.mov").timeline
    assert all(moment.face for moment in timeline[:20])
    assert not any(moment.face for moment in timeline[len(timeline) // 2 :])


def test_a_camera_that_pans_between_people_never_mixes_them(server):
    analysis = post(server, CLIPS / "two_faces_rotated.mp4", face="all").json()
    assert (analysis["video"]["width"], analysis["video"]["height"]) == (640, 480)
    # Model-labelled: stretches that show one person alone.
    stretches = {
        "first": [(0, 1.2), (4.7, 7), (9.6, 10.6)],
        "second": [(1.8, 2.1), (3.9, 4.3), (7.3, 7.6)],
        "third": [(2.7, 3.3), (7.8, 8.4)],
    }
    names = {
        person["id"]: {
            name
            for name, spans in stretches.items()
            for moment in person["timeline"]
            if any(start_s <= moment["t_s"] <= end_s for start_s, end_s in spans)
        }
        for person in analysis["people"]
    }
    assert max(map(len, names.values())) == 1
    assert names[analysis["person"]] == {"first"}
    assert set().union(*names.values()) == set(stretches)


@pytest.mark.parametrize(
    ("name", "size", "duration_s"),
    [
        ("bbb_800x640_768kbps_30fps_avc_2b_firstpts_10_sec.mp4", (1137, 640), 4),
        ("bear-vp9-odd-dimensions.webm", (161, 121), 1),
        ("chrome57.webm", (640, 480), 7.6),
        ("dolbyVision-hdr.MOV", (720, 1280), 0.1),
        ("sample_av1.mp4", (1080, 720), 1),
        ("sample_fragmented.mp4", (1080, 720), 1),
        ("sample_rotate_and_reflect.mp4", (720, 1080), 1),
        ("sar_2x1.mp4", (1280, 360), 5),
    ],
)
def test_real_formats_have_their_displayed_size_and_true_length(name, size, duration_s):
    recording, _ = decode(SHARED / "formats" / name, fps=1)
    assert (recording.size, recording.damaged) == (size, False)
    assert recording.duration_s == pytest.approx(duration_s, abs=0.1)


def test_cover_art_is_not_a_video():
    with pytest.raises(NotAVideo, match="only sound"):
        decode(SHARED / "formats" / "bear-id3.mp3")


@pytest.fixture(scope="module")
def by_clip(models):
    read = clips.read_clips(CLIPS, models.emotion.size_px)
    return {
        name: clips.analysed(each, models.emotion, models.scoring) for name, each in read.items()
    }


def test_each_method_by_itself_tells_crying_from_laughing_and_calls_calm_people_calm(by_clip):
    assert clips.passing(by_clip) == ["fuse", "stg_tcn"]
    assert by_clip[clips.CRYING][0].score - by_clip[clips.SMILING][0].score >= 0.3


def test_the_cards_give_every_clips_real_result(by_clip):
    fuse, stg_tcn, verdict = (
        ModelFolder.find(name).manifest.results["real_clips"]
        for name in ("fuse", "stg_tcn", "verdict")
    )
    for name, (stress, methods) in by_clip.items():
        assert stress.score == pytest.approx(verdict[name]["score"], abs=0.03)
        if stress.score is not None:
            assert methods.fuse.probability == pytest.approx(fuse[name]["probability"], abs=0.03)
            stated = stg_tcn[name]["probabilities"]
            assert methods.stg_tcn.probabilities == pytest.approx(stated, abs=0.05)


def test_calm_portraits_stay_calm(run):
    labels = [run(photo).stress.label for photo in (SHARED / "calm_faces").glob("*.jpg")]
    assert "high" not in labels
    assert labels.count("low") >= 95
