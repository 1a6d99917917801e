"""The units of voxels' values: one spelling for each, and the factors between them."""

import re

COUNTS, SUV, UNSPECIFIED = "counts", "g/mL", "unspecified units"

_NO_UNIT = ("", "arbitrary", "arbitrary units", "a.u.", "au", "n/a", "none", "unknown")
# DICOM's terms for PET's Units and CT's RescaleType, and what people and programs write.
_SPELLINGS = {
    **dict.fromkeys(("hu", "hounsfield", "hounsfield units", "[hnsf'u]"), "HU"),
    **dict.fromkeys(("gml", "suv", "suvbw", "{suvbw}g/ml", "g/ml{suvbw}"), SUV),
    **dict.fromkeys(("cnts", "counts", "{counts}"), COUNTS),
    **dict.fromkeys(("msec", "millisecond", "milliseconds"), "ms"),
    **dict.fromkeys(("sec", "second", "seconds"), "s"),
    **dict.fromkeys(("pcnt", "pct", "%"), "%"),
    **dict.fromkeys(("/s", "1/s"), "1/s"),
    **dict.fromkeys(("bqml", "bq/ml"), "Bq/mL"),
    "cps": "counts/s",
    "propcnts": "proportional counts",
    "propcps": "proportional counts/s",
    "cm2": "cm2",
    "cm2ml": "cm2/mL",
    "1cm": "1/cm",
    "mgml": "mg/mL",
    "umolml": "umol/mL",
    "mgminml": "mg/min/mL",
    "umolminml": "umol/min/mL",
    "mlming": "mL/min/g",
    "mlminml": "mL/min/mL",
    "mlg": "mL/g",
    "mlml": "mL/mL",
    "stddev": "standard deviations",
    "z_eff": "effective atomic number",
    "ed": "electron density",
    "edw": "electron density over water's",
    "hu_mod": "modified HU",
    "ppm": "ppm",
}
_PREFIXES = {"": 1, "G": 1e9, "M": 1e6, "k": 1e3, "K": 1e3, "d": 0.1, "c": 0.01, "m": 1e-3}
_PREFIXES |= {"u": 1e-6, "\u00b5": 1e-6, "\u03bc": 1e-6, "n": 1e-9}
# Each with what it measures, its size, and the power of its prefix. Grams are left out, since g/mL
# is an SUV and mg/mL a concentration.
_BASES = {
    "bq": ("activity", 1.0, 1),
    "ci": ("activity", 3.7e10, 1),
    "l": ("volume", 1.0, 1),
    "cc": ("volume", 1e-3, 1),
    "m3": ("volume", 1e3, 3),
    "m2": ("area", 1.0, 2),
    "s": ("time", 1.0, 1),
    "hz": ("frequency", 1.0, 1),
}
_TERM = re.compile(f"({'|'.join(_PREFIXES)})((?i:{'|'.join(_BASES)}))")


def real_unit(stated: object) -> str:
    """The unit, or nothing where what is stated means that there is none."""
    unit = str(stated).strip()
    return "" if unit.lower() in _NO_UNIT else _SPELLINGS.get(unit.lower(), unit)


def known_unit(stated: str) -> str:
    """The same for a DICOM attribute, whose text may be anything and so is never repeated."""
    return real_unit(stated) if stated.lower() in _SPELLINGS or _measure(stated) else ""


def factor_between(unit: str, wanted: str) -> float | None:
    """What turns numbers in `unit` into the `wanted` one, if a factor does."""
    one, other = _measure(unit), _measure(wanted)
    if one and other:
        return float(f"{one[1] / other[1]:.12g}") if one[0] == other[0] else None
    return 1.0 if unit.casefold() == wanted.casefold() else None


def is_activity(unit: str) -> bool:
    return unit == COUNTS or factor_between(unit, "Bq/mL") is not None


def _measure(unit: str) -> tuple[list[str], float] | None:
    """What each term of a unit such as "kBq/mL" measures, and the size of the whole."""
    quantities, size = [], 1.0
    for place, term in enumerate(re.sub(r"[\s^]", "", unit).replace("²", "2").split("/")):
        if not (match := _TERM.fullmatch(term)):
            return None
        quantity, own, power = _BASES[match[2].lower()]
        prefix = "m" if quantity == "volume" and match[1] == "M" else match[1]  # as in "BQ/ML"
        quantities.append(quantity)
        size *= (own * _PREFIXES[prefix] ** power) ** (-1 if place else 1)
    return quantities, size
