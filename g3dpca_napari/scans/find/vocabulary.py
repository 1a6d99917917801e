"""What the words in the name of a file, a folder or a series say about a scan."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

Words = tuple[str, ...]


@dataclass(frozen=True)
class Contrast:
    """A sort of image, known by words that match `pattern`."""

    name: str
    pattern: str
    calibrated: bool | None
    unit: str = ""
    late: bool = False  # its words count only at a name's end: "PD_01" has Parkinson's disease


# Where a name has words of several, the first here wins: "T1_probseg" is a probability map.
CONTRASTS = (
    Contrast("probseg", r"probseg|pve\d?|tpm|probmap|prob|probability", True),
    Contrast("GM", r"gm|(grey|gray)matter", True, late=True),
    Contrast("WM", r"wm|whitematter", True, late=True),
    Contrast("CSF", r"csf", True, late=True),
    Contrast("T1map", r"t1map|qt1", True),
    Contrast("T2map", r"t2map|qt2", True),
    Contrast("T2starmap", r"t2starmap", True),
    Contrast("R1map", r"r1map", True),
    Contrast("R2map", r"r2map", True),
    Contrast("R2starmap", r"r2starmap", True),
    Contrast("ADC", r"d?adc", True),
    Contrast("FA", r"fa", True, late=True),
    Contrast("MD", r"md", True, late=True),
    Contrast("CBF", r"cbf", True),
    Contrast("QSM", r"qsm|chimap", True),
    Contrast("jacobian", r"(log)?jacobian", True),
    Contrast("statmap", r"statmap|[tz]stat\d*|[tz]map|spmt", True),
    Contrast("PET", r"pet|suvr?|fdg", True),
    Contrast("SPECT", r"spect", True),
    Contrast("CT", r"ct|cta|ncct|cect", True, "HU"),
    Contrast("sbref", r"sbref", False),
    Contrast("fieldmap", r"fieldmap|fmap|phasediff|fieldmapping", None),
    Contrast("bold", r"bold|r?s?fmri", False),
    Contrast("dwi", r"dwi|dti|diffusion|diff", False),
    Contrast("asl", r"p?c?asl", False),
    Contrast("swi", r"swi|swan", False),
    Contrast("angio", r"angio|mra|tof", False),
    Contrast("T1ce", r"t1w?(c|ce|gd|post|gad)", False),
    Contrast("FLAIR", r"(3d|t2w?)?flair|t2f|tirm|darkfluid", False),
    Contrast("T2starw", r"t2starw?", False),
    Contrast("T1w", r"(s?3d|s)?t1(w|wi|n|w?3d|weighted)?|(me)?mprage?|f?spgr|bravo", False),
    Contrast("T2w", r"(3d)?t2(w|wi|w?3d|weighted)?", False),
    Contrast("PDw", r"pdw?", False, late=True),
)
MR = Contrast("MR", "", False)  # of a contrast that nothing tells
BY_NAME = {contrast.name.lower(): contrast for contrast in (*CONTRASTS, MR)}
BY_MODALITY = {"CT": BY_NAME["ct"], "PT": BY_NAME["pet"], "NM": BY_NAME["spect"], "MR": MR}
FAVOURITES = ("T1w", "CT", "T2w", "FLAIR", "T1ce", "PET", "PDw", "GM", "probseg", "MR", "")

MASK = re.compile(
    r"(brain|head|lung|bin)?masks?|d?segs?|segm|segmentations?|labels?(map)?|aseg|aparc|wmparc"
    r"|ribbon|parc|parcellation|pveseg|mixeltype|rois?|gt|(ground)?truth|annotations?"
)
LOCALISER = re.compile(r"locali[sz]ers?|(aahead|aa)?scouts?|survey|topogram|surview|scanogram|loc")
# Words that mark a processed copy of the scan that is named without them.
PROCESSED = re.compile(
    r"brain|bet|(skull)?stripped|masked|n4|corrected|biascorr|restore|norm|normali[sz]ed|defaced"
    r"|reg|registered|warped|mni\d*|smoothed|preproc|(pre)?processed"
)
# Words that mark another visit, not another sort of image.
REPEAT = re.compile(r"copy|dup|duplicate|repeat|(re)?scan|(re)?test|baseline|bl|follow(up)?|up|fu")
# What a number counts, where the structure of the paths leaves that open.
COUNTS_PEOPLE = re.compile(r"s|p|pt|id|sub|subj|subject|pat|patient|case|participant")
COUNTS_GROUPS = re.compile(r"site|cent(re|er)|group|batch")
COUNTS_VISITS = re.compile(r"ses|session|visit|timepoint|run")
MAY_COUNT_VISITS = re.compile(r"t|tp|v|scan|study|date")
# Words with digits that describe an image, where others would number a subject.
TECHNICAL = re.compile(r"\d+mm|[234]d|[137]t|(e|echo|inv)\d|b0|b\d+00|n4|mni\d+")

# SPM and CAT12 put the tissue's number in front: c1, mwc1, smwp2. Alone, "c1" is a control.
_TISSUE_PREFIX = re.compile(r"s?(?:(?:m0?w|w|r)[cp]([1-6])(?=.)|[cp]([1-6])(?=[a-zA-Z]\w\w))")
_TISSUES = {"1": "gm", "2": "wm", "3": "csf"}
_SPELLINGS = (
    (r"([tr]2)\*", r"\1star"),
    (r"(?<![a-z0-9])([tr]2)[-_ ]star", r"\1star"),
    (r"t1w?[-_ ]?flair", "t1"),
    (r"(?<![a-z0-9])(t1w?)[-_ ]?(?:\+ ?c|ce|gd|gad)(?![a-z])", r"\1ce"),
    (r"(?<![a-z0-9])([tr][12]|[tr]2star|field)[-_ ]map", r"\1map"),
    (r"(?<![a-z0-9])(mp|dark|grey|gray|white)[-_ ](rage|fluid|matter)", r"\1\2"),
    (r"(?<![a-z0-9])(pve|echo)[-_](\d)(?!\d)", r"\1\2"),
    (r"(?<![a-z0-9])(labels|images)t[rs](?![a-z])", r"\1"),  # nnU-Net's folders
    (r"(\d)(t[12]w?|flair|mask|seg)(?![a-z0-9])", r"\1_\2"),
    (r"(?<![a-z0-9])((?:19|20)\d\d)[-_.]?(0\d|1[0-2])[-_.]?([0-3]\d)(?!\d)", r"date\1\2\3"),
)


@lru_cache(maxsize=1 << 16)
def words(name: str) -> Words:
    """The lower-case words of `name`, with the usual spellings of one term made one word."""
    name = " ".join(name.lower().split())
    for spelling, word in _SPELLINGS:
        name = re.sub(spelling, word, name)
    return tuple(re.findall(r"[^\W_]+", name))


@lru_cache(maxsize=1 << 16)
def contrast_of_word(word: str) -> Contrast | None:
    """The contrast that one word names."""
    return next((c for c in CONTRASTS if re.fullmatch(c.pattern, word)), None)


@lru_cache(maxsize=1 << 16)
def contrast_of(name_words: Words) -> Contrast | None:
    """The contrast that a name tells."""
    found = [
        contrast
        for place, word in enumerate(name_words, start=1)
        if (contrast := contrast_of_word(word))
        and not (contrast.late and any(map(is_number, name_words[place:])))
    ]
    return min(found, key=CONTRASTS.index, default=None)


def tissue_of(stem: str) -> Contrast | None:
    """The tissue whose probability map has SPM's or CAT12's prefix."""
    match = _TISSUE_PREFIX.match(stem)
    return BY_NAME[_TISSUES.get(match[1] or match[2], "probseg")] if match else None


@lru_cache(maxsize=1 << 16)
def is_number(word: str) -> bool:
    """Whether `word` could number a subject or a visit."""
    has_digit = any(map(str.isdigit, word))
    return has_digit and not TECHNICAL.fullmatch(word) and not contrast_of_word(word)


class Bids(NamedTuple):
    prefix: str  # that a program put before the name, as in "wmsub-01_T1w"
    entities: dict[str, str]
    suffix: str


def bids_parts(stem: str) -> Bids | None:
    """The parts of a name such as "sub-01_ses-2_T1w". In "sub-AD_01", the label is not all."""
    match = re.fullmatch(
        r"([a-z\d]*?)(sub-[^\W_]+(?:_[a-zA-Z]+-[^_]+)*)(?:_(?!\d+(?:_|$))(\w+))?", stem
    )
    if not match:
        return None
    return Bids(match[1], dict(pair.split("-", 1) for pair in match[2].split("_")), match[3] or "")
