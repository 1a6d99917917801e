"""Tables about the people, and which row each subject gets."""

import numpy as np
import pandas as pd
import pytest
from scan_files import voxels

import g3dpca_napari as g3d

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

NAMES = ["sub-01_ses-1_T1w", "sub-01_ses-2_T1w", "sub-02_T1w", "sub-10_T1w"]
THREE = ["sub-01_T1w", "sub-02_T1w", "sub-03_T1w"]
CLEAN = "participant_id,age,sex\nsub-01,2.5,F\nsub-02,31,M\nsub-10,n/a,F\n"
EXPECTED = {"age": [2.5, 2.5, 31, -1], "sex": ["F", "F", "M", "F"]}


def cohort_of(names):
    volumes = [g3d.Volume(voxels(n).astype("f4"), np.eye(4), name) for n, name in enumerate(names)]
    return g3d.load_cohort(volumes, align="none")


def read(tmp_path, text, names=NAMES, encoding="utf-8", **options):
    (tmp_path / "table.csv").write_bytes(text.encode(encoding))
    return cohort_of(names).with_table(tmp_path / "table.csv", **options).table


def values(table):
    return table[["age", "sex"]].fillna(-1).to_dict("list")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n,,\n" + CLEAN.replace("\n", "\n,,\n\n"),
        "Our study,,\n" + CLEAN,
        CLEAN.replace("n/a", "#DIV/0!"),
        CLEAN.replace("sub", "SUB").replace("n/a,F", ",f"),
        CLEAN.replace("sub-0", "").replace("sub-", ""),
        CLEAN.replace("sub-01", "1.0").replace("sub-02", "2.0").replace("sub-10", "10.0"),
        CLEAN.replace(",", " , ").replace("\n", ",\n"),
        CLEAN.replace("sex", "sex,,").replace("31,M", "31,M,moved,again"),
        CLEAN.replace("participant_id", ""),
        "age,id,sex\n2.5,sub-01,F\n31,sub-02,M\nNA,sub-10,F\n",
        ",id,age,sex\n0,1,2.5,F\n1,2,31,M\n2,10,,F\n",
        "id\tsex\tage\n1\tsub-10\tF\tNA\n2\tsub-02\tM\t31\n3\tsub-01\tF\t2.5\n",
        '"id" "age" "sex"\n"1" "sub-01" 2.5 "F"\n"2" "sub-02" 31 "M"\n"3" "sub-10" NA "F"\n',
    ],
)
def test_however_it_was_saved(tmp_path, text):
    assert values(read(tmp_path, text)) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_accents_as_excel_saves_them(tmp_path, encoding):
    table = read(tmp_path, "id;Größe\nsub-01;petit\nsub-02;élevé\n", THREE[:2], encoding)
    assert table["Größe"].tolist() == ["petit", "élevé"]


def test_a_workbook_and_a_dataframe(tmp_path):
    frame = pd.DataFrame({"id": [10, 2, 1], "age": [None, 31, 2.5], "sex": ["F", "M", "F"]})
    frame.to_excel(tmp_path / "people.xlsx", startrow=2)
    before, cohort = frame.copy(), cohort_of(NAMES)
    for table in (tmp_path / "people.xlsx", frame, frame.set_index("id"), frame.sort_values("id")):
        assert values(cohort.with_table(table).table) == EXPECTED
    pd.testing.assert_frame_equal(frame, before)
    fewer = cohort.with_table(frame).including(NAMES[1:3])
    assert fewer.table["age"].tolist() == [2.5, 31] and cohort.table.shape == (4, 0)


@pytest.mark.parametrize(
    ("names", "text"),
    [
        (["T1_001", "T1_002", "T1_003"], "id,age\n3,63\n1,21\n2,42\n"),
        ([f"mwp1{each}" for each in THREE], "id,age\n3,63\n1,21\n2,42\n"),
        ([f"w{each}" for each in THREE], "id,age,sex\nsub-01,21,1\nsub-02,42,2\nsub-03,63,2\n"),
        (THREE, "no,id,age\n1,sub-03,63\n2,sub-01,21\n3,sub-02,42\n"),
        (THREE, ",age,visits\nsub-01,21,2\nsub-02,42,3\nsub-03,63,1\n"),
        (
            THREE,
            "file,age\nin/sub-01_T1w.nii.gz,21\nin/sub-02_T1w.nii.gz,42\nin/sub-03_T1w.nii,63\n",
        ),
        (["01", "02", "03"], "id,age\nsub-01,21\nsub-02,42\nsub-03,63\n"),
        (["N_00502", "N_00503", "S_00612"], "site,id,age\nN,502,21\nN,503,42\nS,612,63\n"),
        (["AD_01", "HC_01", "HC_010"], "id,age\nHC01,42\nAD01,21\nHC10,63\n"),
        (["002_S_0295", "002_S_0413", "011_S_0002"], "RID,age\n413,42\n295,21\n2,63\n"),
        (NAMES[:3], "id,session_id,age\nsub-01,ses-2,42\nsub-01,ses-1,21\nsub-02,ses-1,63\n"),
        (NAMES[:3], "id,session,age\n1,2,42\n1,1,21\n2,1,63\n"),
        (["p1_pre_T1", "p1_post_T1", "p2_T1"], "id,visit,age\np1,post,42\np1,pre,21\np2,pre,63\n"),
    ],
)
def test_each_subject_gets_its_own_row(tmp_path, names, text):
    assert read(tmp_path, text, names)["age"].tolist() == [21, 42, 63]


def test_two_columns_that_pair_differently_are_a_question(tmp_path):
    text = "No,ID,age\n1,3,63\n2,1,21\n3,2,42\n"
    with pytest.raises(g3d.InputError, match=r"No and ID.*id_column"):
        read(tmp_path, text, THREE)
    assert read(tmp_path, text, THREE, id_column="ID")["age"].tolist() == [21, 42, 63]
    with pytest.raises(g3d.InputError, match="id_column"):  # though the count fits more of them
        read(tmp_path, text.replace("3,2,", "3,9,"), THREE)
    with pytest.raises(g3d.InputError, match="id_column"):  # and the IDs fit none
        read(tmp_path, "No,ID,age\n1,x7,63\n2,y8,21\n3,z9,42\n", THREE)
    with pytest.raises(g3d.InputError, match=r"'id'.*No, ID, age"):
        read(tmp_path, text, THREE, id_column="id")


def test_what_has_no_row_is_named(tmp_path):
    with pytest.warns(UserWarning, match="no row for sub-02_T1w, sub-10_T1w"):
        table = read(tmp_path, "id,arm\nsub-1,a\nsub-100,b\n")
    assert table["arm"].fillna("").tolist() == ["a", "a", "", ""]


@pytest.mark.parametrize("cell", ["-", ".", "89+", "<5", "unknown"])
def test_a_stray_cell_leaves_a_column_numeric_and_is_counted(tmp_path, cell):
    with pytest.warns(UserWarning, match="Under age, 1 value"):
        table = read(tmp_path, f"id,age\nsub-01,21\nsub-02,{cell}\nsub-03,63\n", THREE)
    assert table["age"].fillna(-1).tolist() == [21, -1, 63]


@pytest.mark.parametrize(
    ("text", "names", "message"),
    [
        ("", NAMES, "needs a header"),
        ("id,age\nann,3\n", NAMES, "No column"),
        (",id,age\n0,x,3\n1,y,4\n2,z,5\n", THREE, "No column"),
        (CLEAN + "sub-02,32,M\n", NAMES, "2 different rows for sub-02"),
        ('id,volume\nsub-01,"1,234"\n', NAMES, "1,234 under volume"),
        ("id,age\n1,70\n2,71\n", ["AD_01", "AD_02", "HC_01", "HC_02"], "both AD_01 and HC_01"),
        ("no,id,age\n1,sub-02,5\n2,sub-02,6\n3,sub-01,7\n4,sub-03,8\n", THREE, "different rows"),
    ],
)
def test_doubt_is_named(tmp_path, text, names, message):
    with pytest.raises(g3d.InputError, match=message):
        read(tmp_path, text, names)


@pytest.mark.parametrize("number", ["1,234.5", "1.234,5", "1\N{NO-BREAK SPACE}234,5"])
def test_thousands_separators_where_they_are_plain(tmp_path, number):
    assert read(tmp_path, f"id;volume\nsub-02;{number}\n", THREE[1:2])["volume"][0] == 1234.5


@pytest.mark.parametrize(
    ("folder", "file", "column"), [("heads", "heads.csv", "Age"), ("brains", "brains.tsv", "age")]
)
def test_real_tables_pair_as_pandas_pairs_them(data, folder, file, column):
    names = g3d.find_scans(data / folder).name
    table = pd.read_csv(data / file, sep=None, engine="python", index_col=0)
    expected = table.loc[[name.rpartition("_")[0] for name in names], column]
    assert cohort_of(names).with_table(data / file).table[column].tolist() == expected.tolist()
