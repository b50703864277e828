"""Reading manifests and published layouts, splitting by person, and importing the files."""

import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stresslens.models import Setup
from stresslens_exporters.own import importing
from stresslens_exporters.own.entries import DataError, Entry
from stresslens_exporters.own.layouts import read_layout
from stresslens_exporters.own.manifest import read_manifest
from stresslens_exporters.own.splits import assign_splits, check_no_leakage
from tests.media import astronaut, scenery, write_video

CLEAN = "path,person,label,start,end\nvideos/Ann é.mp4,7,high,1.5,90\nvideos/b.mp4,bob,low,,\n"


@pytest.fixture
def read(tmp_path):
    (tmp_path / "videos").mkdir()
    for name in ("Ann é.mp4", "b.mp4"):
        (tmp_path / "videos" / name).touch()

    def entries(text, encoding="utf-8"):
        (file := tmp_path / "manifest.csv").write_bytes(text.encode(encoding))
        return read_manifest(file).entries

    return entries


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffPath;Person ;LABEL;Start;End;Notes;\r\n;;;;;;\r\n"
        "videos\\Ann é.mp4;007;High;1,5;1:30;a, b;\r\n\r\n.\\Videos\\B.MP4; Bob ;Low\r\n",
        "sep=;\npath;person;label;start;end\n"
        "C:\\Study\\videos\\Ann e\u0301.mp4;7;1;1,500;00:01:30\n"
        '"""D:\\b\\videos\\b.mp4""";bob;0;;\n',
        "My study\n\nlabel\tperson\tend\tstart\tpath\nSTRESSED\t7\t90\t1.5\tvideos/Ann é.mp4\n"
        "no_stress\tbob\t\t\tvideos/b.mp4",
        'path, person, label, start, end\r"videos/Ann é.mp4", 7, TRUE, "1,5", 90\r'
        "videos/b.mp4, bob, 0.0, 0,\r",
    ],
)
def test_a_manifest_from_a_spreadsheet_reads_like_a_clean_one(read, text):
    assert read(text) == read(CLEAN)
    assert all(entry.path.is_file() for entry in read(text))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("path,subject,label\na,b,low", "header row with the columns person, label"),
        ("path,person,label\n\n", "no rows"),
        ("path,person,label\n\na,b,2", "row 3: '2' is not a label"),
        ("path,person,label\na,b,-1", "'-1' is not a label"),
        ("path,person,label\na,,low", "row 2: 'person' is empty"),
        ("path,person,label\na,b,low,c", "more cells"),
        ('path,person,label\n"a,b,low\nc,d,low', "quotes"),
        ("path,person,label,Label\na,b,low,high", "two columns named 'label'"),
        ("file,person,label\na,b,low", "no 'path'"),
        ("path,person,label,start,end\na,b,low,5,2", "after 'start'"),
        ('path,person,label,end\na,b,low,"1,500"', "decimals or thousands"),
        ("path;person;label;end\na;b;low;1.500", "decimals or thousands"),
        ("path,person,label,Start (ms)\na,b,low,5", "rename the column"),
        ("path,person,label,split\na,b,low,holdout", "'split' must be"),
        ("person,label,heart_rate\nb,low,900", "'heart_rate' must be a number from 20 to 250"),
    ],
)
def test_a_fault_in_a_manifest_is_named(read, text, cause):
    with pytest.raises(DataError, match=cause):
        read(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named(read, encoding):
    with pytest.raises(DataError, match="CSV UTF-8"):
        read(CLEAN, encoding)


@pytest.mark.parametrize(
    "end", ["1,200.25", "1.200,25", "1\u00a0200,25", "1.20025E+03", "20:00,25"]
)
def test_a_number_that_can_mean_only_one_thing_is_read(read, end):
    (entry,) = read(f"path;person;label;end\na;Ann\u00a0 Lee;0;{end}")
    assert (entry.person, entry.end_s) == ("ann lee", 1200.25)


def test_grouped_thousands_of_steps_are_not_decimals(read):
    days = read("person;label;steps;sleep hours\na;0;8.000;6,5\nb;1;12,500;7")
    assert [(d.behaviour.steps, d.behaviour.sleep_hours) for d in days] == [(8000, 6.5), (12500, 7)]


DAISEE = "ClipID,Boredom,Engagement,Confusion,Frustration \n"
SETS = {
    "DAiSEE": (
        {
            "DAiSEE/Labels/TrainLabels.csv": DAISEE + "11.avi,3,0,0,0\n12.avi,0,0,1,3",
            "DAiSEE/Labels/ValidationLabels.csv": DAISEE + "21.avi,0,0,1,0",
            "DAiSEE/Labels/TestLabels.csv": DAISEE,
        },
        {
            "DAiSEE/DataSet/Train/1/11/11.avi": ("1", "low", "train"),
            "DAiSEE/DataSet/Train/1/12/12.mp4": ("1", "high", "train"),
            "DAiSEE/DataSet/Validation/2/21/21.avi": ("2", "medium", "validation"),
            "DAiSEE/DataSet/Test/3/31/31.avi": None,
        },
    ),
    "UBFC-Phys": (
        {"s1/bvp_s1_T1.csv": ""},
        {"s1/vid_s1_T1.avi": ("s1", "low", None), "s12/vid_s12_T3.avi": ("s12", "high", None)},
    ),
    "StressID": (
        {"labels.csv": "subject/task,binary-stress,affect3-class\n2ea4_Math,1,2\n2ea4_Relax,0,0"},
        {
            "Videos/2ea4/2ea4_Math.mp4": ("2ea4", "high", None),
            "Videos/2ea4/2ea4_Relax.mp4": ("2ea4", "low", None),
            "Videos/2ea4/2ea4_Baseline.mp4": None,
        },
    ),
    "CREMA-D": ({}, {"VideoFlash/1001_DFA_FEA_XX.flv": ("1001", "fear", None), "other.mp4": None}),
    "RAVDESS": ({}, {"Actor_12/02-01-02-01-02-01-12.mp4": ("12", "neutral", None)}),
}


@pytest.mark.parametrize("name", SETS)
def test_a_known_set_is_read_as_it_unpacks(name, tmp_path):
    tables, videos = SETS[name]
    for file in (*tables, *videos):
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).write_text(tables.get(file, ""))
    source = read_layout(tmp_path)
    found = {entry.path: (entry.person, entry.label, entry.split) for entry in source.entries}
    found |= {Path(file): None for file, _ in source.skipped}
    assert found == {tmp_path / file: expected for file, expected in videos.items()}
    assert source.about.startswith(name)


def test_an_unknown_layout_and_a_missing_table_are_named(tmp_path):
    with pytest.raises(DataError, match="Name a manifest"):
        read_layout(tmp_path)
    (tmp_path / "Videos/a").mkdir(parents=True)
    (tmp_path / "Videos/a/a_Math.mp4").touch()
    with pytest.raises(DataError, match=r"one labels\.csv"):
        read_layout(tmp_path)


@given(st.lists(st.tuples(st.integers(0, 20), st.sampled_from(["low", "high"])), min_size=1))
def test_each_person_is_in_one_split_whatever_the_order_of_the_rows(rows):
    entries = [Entry(person=str(person), label=label) for person, label in rows]
    check_no_leakage(dealt := assign_splits(entries))
    assert set(dealt) == set(assign_splits(entries[::-1]))
    assert len({each.split for each in dealt}) == min(len({person for person, _ in rows}), 3)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,Ann,low,train\nb,ann ,low,test", "'ann' is in both train and test"),
        ("a,Ann,low,\na,Bob,low,", "two people"),
        ("a,Ann,low,train\nb,Bob,low,", "every row"),
    ],
)
def test_a_leak_between_splits_is_an_error(read, rows, cause):
    with pytest.raises(DataError, match=cause):
        check_no_leakage(read(f"path,person,label,split\n{rows}"))


def test_an_import_lists_what_it_skips_and_reads_each_file_once(tmp_path, clip, monkeypatch):
    shutil.copy(clip, tmp_path / "a.mp4")
    write_video(tmp_path / "b.mp4", [scenery()] * 10 + [astronaut()] * 20)
    (tmp_path / "bad.mp4").write_text("no")
    rows = ["a.mp4,,", "b.mp4,1.5,2.5", "b.mp4,0,1", "b.mp4,60,", "bad.mp4,,", "gone.mp4,,"]
    manifest = tmp_path / "manifest.csv"
    manifest.write_text("person,label,path,start,end\n" + "\n".join(f"a,low,{r}" for r in rows))
    arguments = manifest, tmp_path / "data", 10, Setup.find(None, "cpu", None)
    dataset = importing.import_data(*arguments)
    causes = ["no_face", "it lasts 3 s", "not a video", "No such file"]
    assert all(cause in why for cause, (_, why) in zip(causes, dataset.index.skipped, strict=True))
    times_s = [each.t_s for each in dataset.observations(dataset.index.entries[1])]
    assert times_s == pytest.approx([tenth / 10 for tenth in range(15, 25)])

    manifest.write_text("person,label,path\na,low,a.mp4\nb,high,b.mp4")
    monkeypatch.setattr(importing, "Pool", None)
    assert len(importing.import_data(*arguments).index.entries) == 2
