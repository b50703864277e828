"""Which way the head points on average, and how quickly it turns."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from stresslens.estimator import Estimator, FaceFrame, Series, ratio
from stresslens.faces.alignment import Pose
from stresslens.schema import HeadPose, Signals
from stresslens.signals.series import at_constant_rate, runs

# Motion is taken over this time, so that neither the frame rate nor jitter counts.
MOTION_S = 0.25


class HeadSums(NamedTuple):
    face_s: float
    yaw_s: float
    pitch_s: float
    # Roll is summed as a direction, as it passes from 180 to -180 on a head that is upside down.
    roll_cos_s: float
    roll_sin_s: float
    moving_s: float
    moved_deg: float


class HeadPoseEstimator(Estimator[Pose, HeadSums]):
    def read(self, frames: Sequence[FaceFrame]) -> list[Pose]:
        return [frame.face.pose for frame in frames]

    def frame_fields(self, value: Pose) -> dict[str, Any]:
        return {"head_pose": HeadPose(*value)}

    def measure(self, series: Series[Pose]) -> HeadSums:
        series = at_constant_rate(series)
        poses = np.array(series.values, float)
        yaw, pitch, roll = poses.T
        parts = np.array([yaw, pitch, np.cos(np.radians(roll)), np.sin(np.radians(roll))])
        yaw_s, pitch_s, cos_s, sin_s = (parts @ series.held_s).tolist()
        poses, moving_s, moved_deg = np.unwrap(poses, period=360, axis=0), 0.0, 0.0
        for run in runs(series.t_s):
            if np.ptp(t_s := series.t_s[run]) >= 1:
                even_s = np.arange(t_s[0], t_s[-1], MOTION_S)
                steps = np.diff([np.interp(even_s, t_s, angle) for angle in poses[run].T])
                moving_s += MOTION_S * steps.shape[1]
                moved_deg += float(np.linalg.norm(steps, axis=0).sum())
        return HeadSums(series.face_s, yaw_s, pitch_s, cos_s, sin_s, moving_s, moved_deg)

    def report(self, sums: HeadSums) -> Signals:
        roll = math.degrees(math.atan2(sums.roll_sin_s, sums.roll_cos_s))
        angles = sums.yaw_s / sums.face_s, sums.pitch_s / sums.face_s, roll
        return Signals(
            head_pose=HeadPose(*(round(angle, 1) for angle in angles)),
            head_motion_deg_s=ratio(sums.moved_deg, sums.moving_s, 1),
        )
