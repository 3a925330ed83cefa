"""Proofs that a likelihood has no maximum: a direction that fits some row better, and none worse.

The quick proofs come first. The linear program decides what they leave open. Each proof also says which classes it
rules out for which rows: along its direction, their probabilities go to 0.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from oddsmith.stats.arrays import Flags, Floats, Indices, Integers
from oddsmith.stats.collinearity import rounding_noise
from oddsmith.stats.design import Block, Design, probe_rows
from oddsmith.stats.objective import Objective

TIE = 1e-9
CLEAR_MARGIN = 1e-7
ROUNDING_MARGIN = 1000
MAX_ROUNDS = 200


class Direction(NamedTuple):
    sizes: Floats
    """For each parameter, in the typical units of its column."""
    ruled_out: Flags
    """Classes by rows."""


def ruled_out_by_level(codes: Integers, labels: Integers, classes: int) -> Flags | None:
    """Classes by rows: those never seen with the row's level, which may be the code -1. None if there are none."""
    levels = codes.astype(np.intp) + 1
    counts = np.bincount(levels * classes + labels, minlength=(int(codes.max()) + 2) * classes).reshape(-1, classes)
    unseen = (counts == 0) & counts.any(axis=1, keepdims=True)
    return unseen.T.take(levels, axis=1) if unseen.any() else None


def ruled_out_by_columns(design: Design, labels: Integers, classes: int) -> Iterator[tuple[int, Flags]]:
    """Each column of the design on which, alone, one class lies wholly to one side of all the others."""
    probed = labels[probe_rows(design.rows)]
    for label in range(classes if classes > 2 else 1):
        suspects = np.flatnonzero(_splits(design.probe, probed == label))
        if not len(suspects):
            continue
        # A rare class is in no probe, so look at some of its own rows before reading whole columns.
        inside = labels == label
        rows = np.concatenate([np.flatnonzero(side)[:500] for side in (inside, ~inside)])
        for column in suspects.tolist():
            values = design.dense[column]
            if _splits(values[rows], inside[rows]) and _splits(values, inside):
                yield 1 + column, _beyond_the_boundary(values, inside, label, classes)


def _beyond_the_boundary(values: Floats, inside: Flags, label: int, classes: int) -> Flags:
    ours = values[inside]
    theirs = values[~inside]
    ruled_out = np.tile((values < theirs.min()) | (values > theirs.max()), (classes, 1))
    ruled_out[label] = (values < ours.min()) | (values > ours.max())
    return ruled_out


def _splits(values: Floats, inside: Flags) -> Flags:
    if inside.all() or not inside.any():
        return np.ones(values.shape[:-1], bool)
    ours, theirs = values[..., inside], values[..., ~inside]
    return (ours.max(axis=-1) <= theirs.min(axis=-1)) | (theirs.max(axis=-1) <= ours.min(axis=-1))


def separating_direction(objective: Objective, beta: Floats) -> Direction | None:
    """A separating direction with few columns in it, or None if there is none. `beta` is where the solver got to.

    Each row and rival class is a constraint. The program starts from the few that `beta` finds hardest, and takes in
    those that its answer breaks. With no answer for a few there is none for all.
    """
    from scipy.optimize import linprog  # slow to import, and rarely needed

    size, batch = objective.size, 2 * objective.size + 50
    rivals = objective.rivals()
    hardness = np.where(rivals, np.abs(margins_along(objective, beta)), np.inf)
    chosen = np.argsort(hardness, axis=None)[: min(batch, np.count_nonzero(rivals))]
    noise = np.tile(ROUNDING_MARGIN * rounding_noise(objective.design), objective.likelihood.equations)
    units = _typical_sizes(_constraints(objective, chosen), noise)
    total = _sum_of_constraints(objective, rivals) / units
    if not total.any():
        return None
    total /= np.abs(total).max()
    for _ in range(MAX_ROUNDS):
        constraints = _constraints(objective, chosen) / units
        constraints /= np.abs(constraints).max(axis=1, keepdims=True)
        program = linprog(
            np.tile(np.where(np.arange(size) % objective.design.width, 1.0, 1e-3), 2),
            A_ub=np.hstack([-constraints, constraints]),
            b_ub=np.zeros(len(chosen)),
            A_eq=np.append(total, -total)[None],
            b_eq=[1],
            options={"primal_feasibility_tolerance": TIE / 10},
        )
        if program.x is None:
            return None
        scaled = program.x[:size] - program.x[size:]
        margins = margins_along(objective, scaled / units) * rivals / np.abs(scaled).max()
        broken = np.setdiff1d(np.flatnonzero(margins < -TIE), chosen)
        if not len(broken):
            return Direction(scaled, margins > CLEAR_MARGIN)
        chosen = np.append(chosen, broken[np.argsort(margins.take(broken))[:batch]])
    return None


def margins_along(objective: Objective, direction: Floats) -> Floats:
    """Classes by rows: how far the direction puts each row's own class ahead of that class."""
    design = objective.design
    scores = np.vstack([np.zeros(design.rows), design.linear(direction.reshape(-1, design.width))])
    return scores[objective.labels, np.arange(design.rows)] - scores


def _constraints(objective: Objective, chosen: Indices) -> Floats:
    """The margins at these flat positions, as linear functions of the direction."""
    rivals, rows = np.divmod(chosen, objective.design.rows)
    classes = np.arange(1, objective.likelihood.equations + 1)
    signs = (objective.labels[rows, None] == classes) * 1.0 - (rivals[:, None] == classes)
    matrix = objective.design.take(rows).block(slice(0, len(rows))).matrix().T
    return (signs[:, :, None] * matrix[:, None, :]).reshape(len(rows), -1)


def _sum_of_constraints(objective: Objective, rivals: Flags) -> Floats:
    classes = np.arange(1, objective.likelihood.classes)[:, None]

    def visit(block: Block) -> list[Floats]:
        own = objective.labels[block.rows] == classes
        counts = own * rivals[:, block.rows].sum(axis=0, dtype=np.float64) - rivals[1:, block.rows]
        return [block.transposed(counts).ravel()]

    return objective.design.sweep(visit, len(classes))[0]


def _typical_sizes(constraints: Floats, noise: Floats) -> Floats:
    """Medians, so that one outlier does not shrink the other rows to within the program's tolerance."""
    sizes = np.ones(constraints.shape[1])
    for at, column in enumerate(np.abs(constraints.T)):
        # Imputed cells are 0 but for one and the same rounding. Ordinary cells beside an outlier are tiny, but differ.
        is_rounding = column < noise[at]
        is_imputed = len(np.unique(column[is_rounding & (column > 0)])) == 1
        telling = column[~is_rounding] if is_imputed else column[column > 0]
        if len(telling):
            sizes[at] = np.sort(telling)[len(telling) // 2]
    return sizes
