import pytest

import g3dpca_napari as g3d
from g3dpca_napari.model.participants import read_participants

NAMES = ["sub-01_ses-1_T1w", "sub-01_ses-2_T1w", "sub-02_T1w", "sub-10_T1w"]
CLEAN = "participant_id,age,sex\nsub-01,2.5,F\nsub-02,31,M\nsub-10,n/a,F\n"


def read(tmp_path, text, names=NAMES):
    (tmp_path / "table.csv").write_bytes(text.encode())
    return read_participants(tmp_path / "table.csv", names)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "\n,,\n" + CLEAN.replace("\n", "\n,,\n\n"),
        "Our study,,\n" + CLEAN,
        CLEAN.replace("n/a", "#DIV/0!"),
        CLEAN.replace("sub", "SUB").replace("n/a,F", ",f"),
        CLEAN.replace("sub-0", "").replace("sub-", ""),
        CLEAN.replace(",", " , ").replace("\n", ",\n"),
        "age,id,sex\n2.5,sub-01,F\n31,sub-02,M\nNA,sub-10,F\n",
    ],
)
def test_however_it_was_saved(tmp_path, text):
    found = read(tmp_path, text)
    assert found.table.fillna(-1).to_dict("list") == {
        "age": [2.5, 2.5, 31, -1],
        "sex": ["F", "F", "M", "F"],
    }
    assert found.unmatched_subjects == found.unmatched_rows == ()


def test_what_does_not_match_is_listed(tmp_path):
    found = read(tmp_path, "id,arm\nsub-1,a\nsub-100,b\n")
    assert found.unmatched_subjects == ("sub-02_T1w", "sub-10_T1w")
    assert found.unmatched_rows == ("sub-100",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header"),
        ("id,age\nann,3\n", "No column"),
        (CLEAN + "sub-02,32,M\n", "2 different rows for sub-02"),
        ('id,volume\nsub-01,"1,234"\n', "1,234 under volume"),
    ],
)
def test_doubt_is_named(tmp_path, text, message):
    with pytest.raises(g3d.InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("number", ["1,234.5", "1.234,5", "1\N{NO-BREAK SPACE}234,5"])
def test_thousands_separators_where_they_are_plain(tmp_path, number):
    assert read(tmp_path, f"id;volume\nsub-02;{number}\n").table["volume"][2] == 1234.5
