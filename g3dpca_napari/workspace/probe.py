"""The position and every panel's value at one voxel, in words."""

from ..wording import figure
from .scene import Scene, Space
from .state import State

_DIRECTIONS = ("LR", "PA", "IS")


def probe(state: State, scene: Scene, space: Space, voxel: tuple[int, ...]) -> str:
    subject = scene.index_of(state.subject)
    across = tuple(index for axis, index in enumerate(voxel) if axis != state.axis)
    views = [view for view in scene.views if not view.awaited]
    planes = (view.slice(subject, state.axis, voxel[state.axis]) for view in views)
    values = [f"{v.name} {figure(float(p[across]), 3)}" for v, p in zip(views, planes, strict=True)]
    return " · ".join([position(space, voxel), *values])


def position(space: Space, voxel: tuple[int, ...]) -> str:
    point = space.affine[:3] @ [*voxel, 1]
    digits = 0 if min(space.spacing) >= 1 else 1 if min(space.spacing) >= 0.1 else 3
    if not space.oriented:
        return f"{', '.join(f'{mm:z.{digits}f}' for mm in point)} mm"
    parts = (
        f"{ends[int(mm >= 0)]} {abs(mm):.{digits}f}"
        for ends, mm in zip(_DIRECTIONS, point, strict=True)
    )
    return f"{', '.join(parts)} mm"
