"""Proofs that a likelihood has no maximum: a direction that fits some row better, and none worse.

The quick proofs come first. The linear program decides what they leave open.
"""

import numpy as np

from oddsmith.stats.arrays import Flags, Floats, Indices, Integers
from oddsmith.stats.design import Block, Design, probe_rows
from oddsmith.stats.objective import Objective

TIE = 1e-9
MAX_ROUNDS = 200


def has_one_sided_level(codes: Integers, labels: Integers, classes: int) -> bool:
    """Whether some level, which may be the code -1, is never seen with one of the classes."""
    cells = (codes.astype(np.intp) + 1) * classes + labels
    counts = np.bincount(cells, minlength=(int(codes.max()) + 2) * classes).reshape(-1, classes)
    return bool((counts.any(axis=1) & ~counts.all(axis=1)).any())


def separating_columns(design: Design, labels: Integers, classes: int) -> Flags:
    """The dense columns on which, alone, one class lies wholly to one side of all the others."""
    found = np.zeros(design.width, bool)
    probed = labels[probe_rows(design.rows)]
    for label in range(classes if classes > 2 else 1):
        suspects = np.flatnonzero(_splits(design.probe, probed == label))
        if len(suspects):
            # A rare class is in no probe, so look at some of its own rows before reading whole columns.
            inside = labels == label
            rows = np.concatenate([np.flatnonzero(side)[:500] for side in (inside, ~inside)])
            for column in suspects:
                values = design.dense[column]
                found[1 + column] |= _splits(values[rows], inside[rows]) and _splits(values, inside)
    return found


def _splits(values: Floats, inside: Flags) -> Flags:
    if inside.all() or not inside.any():
        return np.ones(values.shape[:-1], bool)
    ours, theirs = values[..., inside], values[..., ~inside]
    return (ours.max(axis=-1) <= theirs.min(axis=-1)) | (theirs.max(axis=-1) <= ours.min(axis=-1))


def separating_direction(objective: Objective, beta: Floats) -> Floats | None:
    """A separating direction with few columns in it, or None if there is none. `beta` is where the solver got to.

    Each row and rival class is a constraint. The program starts from the few that `beta` finds hardest, and takes in
    those that its answer breaks. With no answer for a few there is none for all.
    """
    from scipy.optimize import linprog  # slow to import, and rarely needed

    size, batch = objective.size, 2 * objective.size + 50
    margins = _margins(objective, beta)
    margins[objective.labels, np.arange(objective.design.rows)] = np.inf
    chosen = np.argsort(np.abs(margins), axis=None)[: min(batch, margins.size - objective.design.rows)]
    units = _typical_sizes(_constraints(objective, chosen))
    total = _sum_of_constraints(objective) / units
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
        margins = _margins(objective, scaled / units).ravel()
        broken = np.setdiff1d(np.flatnonzero(margins < -TIE * np.abs(scaled).max()), chosen)
        if not len(broken):
            return scaled
        chosen = np.append(chosen, broken[np.argsort(margins[broken])[:batch]])
    return None


def _margins(objective: Objective, direction: Floats) -> Floats:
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


def _sum_of_constraints(objective: Objective) -> Floats:
    classes = np.arange(1, objective.likelihood.equations + 1)[:, None]

    def visit(block: Block) -> list[Floats]:
        return [block.transposed((objective.labels[block.rows] == classes) * (len(classes) + 1.0) - 1).ravel()]

    return objective.design.sweep(visit, len(classes))[0]


def _typical_sizes(constraints: Floats) -> Floats:
    """Medians, so that one outlier does not shrink the other rows to within the program's tolerance."""
    sizes = np.sort(np.abs(constraints), axis=0)
    zeros = np.count_nonzero(sizes == 0, axis=0)
    medians = sizes[np.minimum((zeros + len(sizes)) // 2, len(sizes) - 1), np.arange(sizes.shape[1])]
    return np.where(medians > 0, medians, 1)
