import shutil
from html.parser import HTMLParser

import pandas as pd
import pytest
from scipy.stats import ttest_1samp

import g3dpca_napari as g3d
from g3dpca_napari.wording import figure

ODD_NAMES = ["=1+1", "<img src=x>é", r"$\nosuch{$ 脳"]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.texts, self.links = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


def test_the_page_stands_alone_and_names_stay_text(scans, tmp_path):
    folder = tmp_path / "secret-folder"
    folder.mkdir()
    for name, path in zip(ODD_NAMES, scans.iterdir(), strict=False):
        shutil.copy(path, folder / f"{name}.nii.gz")
    (folder / "broken.nii").write_bytes(b"")
    with pytest.warns(UserWarning, match="broken"):
        cohort = g3d.load_cohort(folder, skip_bad=True)
    g3d.report(cohort, tmp_path / "report.html", ranks=(4, 4, 4), files=tmp_path / "files")

    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    page = Page(text)
    assert [link[:22] for link in page.links] == ["data:image/png;base64,"] * 4
    assert set(ODD_NAMES) <= set(page.texts)
    files = list((tmp_path / "files").iterdir())
    assert sorted(each.suffix for each in files) == [".csv"] * 5 + [".png"] * 4 + [".svg"] * 4
    assert not any(b"secret" in each.read_bytes() for each in [*files, tmp_path / "report.html"])

    saved = pd.read_csv(tmp_path / "files" / "leave-one-out.csv")
    assert set(saved["volume"]) == {"'=1+1", *ODD_NAMES[1:]}
    table = g3d.leave_one_out(cohort, [(4, 4, 4)])
    assert figure(table.loc[table["method"] == "G3D-PCA", "rmse"].mean(), 3) in page.texts


@pytest.mark.parametrize(
    ("value", "text"),
    [(0, "0"), (0.0638, "0.06380"), (1.2e-7, "0.0000001200"), (123456.7, "123457"), (None, "…")],
)
def test_figures_keep_their_digits_and_have_no_exponent(value, text):
    assert figure(value) == text


def test_the_gain_over_the_dct_has_scipys_paired_interval(warped, tmp_path):
    g3d.report(warped, tmp_path / "report.html", ranks=(4, 4, 4), files=tmp_path / "files")
    table = g3d.leave_one_out(warped, (4, 4, 4)).pivot_table("rmse", "volume", "method")
    interval = ttest_1samp(1 - table["G3D-PCA"] / table["DCT"], 0).confidence_interval()
    summary = pd.read_csv(tmp_path / "files" / "leave-one-out-summary.csv").dropna(subset="gain")
    assert summary[["gain_low", "gain_high"]].iloc[0].tolist() == pytest.approx(interval, abs=1e-3)
    text = " ".join((tmp_path / "report.html").read_text(encoding="utf-8").split())
    assert "leaves out the shape" in text and "median" in text
