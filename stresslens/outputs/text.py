"""A result as a few lines of text, for a person at a terminal."""

import math
from typing import get_args

from stresslens.schema import Analysis, Methods, Reason, Score, SignName, Signs, Stress, Video

REASONS: dict[Reason, str] = {
    "no_face": "no face was found",
    "other_face": "only other people were in view",
    "face_too_small": "the face is too small",
    "too_dark": "the picture is too dark",
    "too_little_face": "a face was in view for only a moment",
    "no_such_face": "nobody has that id",
    "face_turned": "the face is turned away",
    "face_covered": "the face is covered",
    "too_blurred": "the face is blurred",
    "behaviour_alone": "behaviour alone is too weak a sign for a label",
}


def as_text_summary(result: Analysis | Score) -> str:
    rows = {"stress": _stress(result.stress)}
    if result.stress.sign:
        rows["signs"] = _signs(result.explanation.signs)
    if isinstance(result, Analysis):
        rows["video"] = _video(result.video, result.stress.confidence)
    rows |= _methods(result.methods)
    if isinstance(result, Analysis):
        rows |= {name: text for name, text in _details(result).items() if text}
    warnings = [("warning", warning.message) for warning in result.warnings]
    title = result.source if isinstance(result, Analysis) else "with no video"
    return "\n".join([title, *(f"  {name:10}{text}" for name, text in [*rows.items(), *warnings])])


def _stress(stress: Stress) -> str:
    if stress.score is None:
        why = stress.reason and REASONS.get(stress.reason)
        return f"{stress.label} ({stress.reason}: {why or 'see the warning'})"
    subject = "visible distress" if stress.sign in ("face", None) else "stress"
    estimate = f"{_score(stress.score)}: an estimate of {subject}, not a diagnosis"
    set_by = f", set by the {stress.sign}" if stress.sign else ""
    return f"{stress.label} ({estimate}){set_by}"


def _score(score: float) -> str:
    """Round down, as the page does, so that a capped 0.6999 is not shown as "moderate (0.70)"."""
    return f"{math.floor(score * 100 + 1e-6) / 100:.2f}"


def _signs(signs: Signs) -> str:
    present = ((name, sign) for name in get_args(SignName) if (sign := getattr(signs, name)))
    return ", ".join(f"{name} {_score(sign.score)} ({sign.label})" for name, sign in present)


def _video(video: Video, usable_share: float | None) -> str:
    parts = [f"{video.duration_s:.1f} s", f"{video.width}x{video.height}"]
    if video.tracks > 1:
        parts.append(f"track {video.track} (of 0 to {video.tracks - 1})")
    parts.append(f"frames analysed: {video.frames_analysed}")
    parts.append(f"with a scored face: {video.face_coverage:.0%}")
    if usable_share is not None:
        parts.append(f"usable face: {usable_share:.0%}")
    return ", ".join(parts)


def _details(analysis: Analysis) -> dict[str, str]:
    signals, shares, baseline = analysis.signals, analysis.explanation.shares, analysis.baseline
    measured = {
        "pulse {:.0f} bpm": signals.heart_rate_bpm,
        "{:.0f} blinks a minute": signals.blinks_per_min,
        "eyes closed {:.0%}": signals.eyes_closed,
        "head motion {:.0f} deg/s": signals.head_motion_deg_s,
    }
    highest = sorted(analysis.explanation.episodes, key=lambda each: -each.peak)[:3]
    change = baseline.stress_change if baseline else None
    rows = {
        "signals": ", ".join(form.format(v) for form, v in measured.items() if v is not None),
        "shares": ", ".join(f"{name} {share:.0%}" for name, share in shares.items() if share),
        "episodes": "; ".join(
            f"{each.start_s:.1f} to {each.end_s:.1f} s, peak {each.peak:.2f}, {each.emotions[0]}"
            for each in highest
        ),
        "baseline": "" if change is None else f"{change:+z.2f} from this person's rest",
    }
    for person in analysis.people if len(analysis.people) > 1 else ():
        result = f": {_stress(person.stress)}" if person.stress else ""
        still = ", a still picture" if person.still else ""
        rows[f"person {person.id}"] = (
            f"seen for {person.seen_s:.1f} s, first at {person.box}{still}{result}"
        )
    return rows


def _methods(methods: Methods) -> dict[str, str]:
    rows = {}
    if weighting := methods.emotion_weighting:
        leading = sorted(weighting.emotions.items(), key=lambda item: -item[1])[:3]
        rows["emotions"] = ", ".join(f"{name} {share:.0%}" for name, share in leading)
        rows["states"] = ", ".join(
            f"{name} {state.score:.2f}{' (flagged)' if state.flagged else ''}"
            for name, state in weighting.states.items()
        )
    if fuse := methods.fuse:
        rows["fuse"] = f"{fuse.label} (probability of stress {fuse.probability:.2f})"
    if stg_tcn := methods.stg_tcn:
        shares = ", ".join(f"{label} {share:.0%}" for label, share in stg_tcn.probabilities.items())
        rows["stg_tcn"] = f"{stg_tcn.label} ({shares})"
    if self_report := methods.text_behaviour:
        scores = {"text": self_report.text, "behaviour": self_report.behaviour}
        rows |= {name: _score(score) for name, score in scores.items() if score is not None}
    return rows
