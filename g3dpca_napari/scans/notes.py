"""What was done to a cohort, in plain sentences."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ..wording import census, counted, times
from .formats.units import is_activity
from .options import AVERAGE
from .prepare.flags import Code, in_words
from .prepare.preparation import VOLUME_CHANGE, Preparation
from .register.agreement import CHANCE
from .subjects import Record, Subject, Template

EXCLUDED = "left out by you"
WARPED = " Then each was warped to the template, so an RMSE leaves out the shape."


def notes_on(
    included: Mapping[str, Subject],
    records: Sequence[Record],
    preparation: Preparation,
    template: Template,
) -> tuple[str, ...]:
    persons = [each.person for each in included.values()]
    notes = [
        _position(included, preparation, template.name) + WARPED * preparation.deformable,
        _intensity(preparation),
        _grid(preparation, template),
        account(persons, records),
    ]
    if preparation.registered and preparation.usual.correlation < CHANCE:
        notes.append("The scans hardly resemble each other, so their alignment is unchecked.")
    if template.is_odd:
        notes.append(odd_template(template.name, template.typical))
    noted = {name: [f for f in each.flags if not f.leaves_out] for name, each in included.items()}
    return (*notes, *(f"{name}: {in_words(flags)}" for name, flags in noted.items() if flags))


def account(persons: Sequence[str], records: Sequence[Record]) -> str:
    """How many scans of how many people were loaded, and how many files were not, and why."""
    reasons = Counter(each.reason for each in records if not each.included)
    text = f"Loaded {census(persons)}."
    if reasons:
        why = ", ".join(f"{reason} ({number:,})" for reason, number in reasons.most_common())
        text += f" Not loaded, {counted(reasons.total(), 'file')}: {why}."
    return text


def odd_template(template: str, better: str) -> str:
    return f"The template, {template}, is the odd one out. {better} would be a better one."


def remarks_on(subject: Subject) -> str:
    return " ".join([*subject.remarks, *(str(f) for f in subject.flags if not f.leaves_out)])


def record_of(name: str, subject: Subject, included: bool, template: str) -> Record:
    status = ["Included." if included else "Left out.", "It is the template." * (name == template)]
    status += [in_words(subject.excluding_flags), remarks_on(subject)]
    grid, codes = subject.placement.grid, [each.code for each in subject.excluding_flags]
    return Record(
        name=name,
        shape=grid.shape,
        spacing=tuple(grid.spacing.tolist()),
        match=None if Code.BLANK in codes else subject.placement.match,
        nonfinite=subject.nonfinite,
        status=" ".join(filter(None, status)),
        person=subject.person,
        included=included,
        available=True,
        reason="" if included else codes[0].reason if codes else EXCLUDED,
    )


def _position(included: Mapping[str, Subject], preparation: Preparation, template: str) -> str:
    if not preparation.registered:
        return "Not registered: the scans lie where their headers put them."
    others = [each for name, each in included.items() if name != template]
    moved = sum(each.placement.moved for each in others)
    if not moved:
        return "Already aligned, so no scan was moved."
    target = "their average" if template == AVERAGE else template
    refined = ", refined on the region" if preparation.region else ""
    if moved == len(others):
        return f"Registered to {target} by shift, rotation and scale{refined}."
    return (
        f"{moved} of {len(included)} scans registered to {target}{refined}; the rest were "
        "already aligned."
    )


def _intensity(preparation: Preparation) -> str:
    if preparation.kind == VOLUME_CHANGE:
        return "Values are the logarithm of each place's volume over the template's."
    if preparation.scaled:
        return "Each scan is scaled so that its bright tissue is 1."
    unit = preparation.unit
    no_suv = " SUV is not computed, so dose and body weight still count." * is_activity(unit)
    return f"Values are kept as they are{f', in {unit}' if unit else ''}.{no_suv}"


def _grid(preparation: Preparation, template: Template) -> str:
    note = f"The grid is {times(preparation.shape)} voxels of {times(preparation.spacing)} mm"
    if preparation.region:
        return (
            f"{note}, around the region{', outside which all is background' * preparation.masked}."
        )
    return f"{note}, cut to what most scans cover." if template.cut else f"{note}."
