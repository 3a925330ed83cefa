"""Maximum likelihood with some effects left out, for likelihood-ratio tests and for selection."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from oddsmith.errors import InvalidInput, Place
from oddsmith.modeling.blueprint import Effect
from oddsmith.modeling.kinds.regression.estimated import Estimated
from oddsmith.modeling.kinds.regression.estimation import Problem
from oddsmith.modeling.kinds.regression.sampling_design import (
    criterion_costs,
    effective_parameters,
    independent_units,
)
from oddsmith.modeling.kinds.regression.separation import plain_separation
from oddsmith.modeling.recipe import Select
from oddsmith.modeling.results import Selection, SelectionStep
from oddsmith.stats.arrays import Flags, Floats
from oddsmith.stats.curvature import Curvature
from oddsmith.stats.limit import limiting_fit
from oddsmith.stats.newton import Solution, minimize, newton
from oddsmith.stats.objective import Objective
from oddsmith.stats.regression import identify

MAX_SUBSET_EFFECTS = 12
TIE = 1e-6

Effects = frozenset[Effect]


class Submodel(NamedTuple):
    loss: float
    """Its infimum, which exists under separation too."""
    parameters: int
    effective_parameters: float


class Submodels:
    def __init__(self, problem: Problem, full: Estimated, *, for_criteria: bool = False) -> None:
        self._problem = problem
        self._fitted: dict[Effects, Submodel] = {}
        self._counts_design_effects = for_criteria and independent_units(problem.examples) is not None
        # Where the whole has a maximum and no redundant column, so has each part, and the whole says about where.
        self._has_maximum = full.penalty == "none"
        plain = self._has_maximum and full.objective.design is problem.objective.design
        self._full = full.solution if plain else None

    def columns(self, effects: Effects) -> Flags:
        columns = self._problem.terms.columns_of(effects)
        columns[0] = True
        return columns

    def fit(self, effects: Effects) -> Submodel:
        if effects not in self._fitted:
            objective, solution = self._maximize(self.columns(effects))
            size: float = objective.size
            if solution and self._counts_design_effects:
                size = effective_parameters(self._problem.examples, objective, solution.beta)
            self._fitted[effects] = Submodel(solution.loss if solution else 0.0, objective.size, size)
        return self._fitted[effects]

    def _maximize(self, columns: Flags) -> tuple[Objective, Solution | None]:
        """There is no solution where every row is separated."""
        part = self._problem.select(columns)
        if self._full is not None:
            return part.objective, minimize(part.objective, *self._start(self._full, columns), tolerance=1e-6)
        objective, basis = identify(part.objective, part.terms.order)
        if self._has_maximum:
            return objective, newton(objective)
        _, ruled_out = plain_separation(part.examples, part.select(basis.keep).terms, objective.labels)
        limit = limiting_fit(objective, np.zeros_like(objective.rivals()) if ruled_out is None else ruled_out)
        return (objective, None) if limit is None else (limit.limit, limit.solution)

    def _start(self, full: Solution, columns: Flags) -> tuple[Floats, Floats]:
        kept = self._problem.objective.parameters(columns)
        rows = full.curvature.matrix[kept]
        hessian = rows[:, kept]
        return full.beta[kept] + Curvature(hessian).solve(rows[:, ~kept] @ full.beta[~kept]), hessian


def select(problem: Problem, options: Select) -> tuple[Problem, Selection]:
    """The problem with the chosen effects. An interaction is in only while all the effects inside it are."""
    search = _Search(problem, options)
    chosen, path = search.over_subsets() if options.direction == "all" else search.by_steps()
    selection = Selection(criterion=options.criterion, selected=search.names(chosen), path=path)
    return problem.select(search.submodels.columns(chosen)), selection


class _Search:
    def __init__(self, problem: Problem, options: Select) -> None:
        self.submodels = Submodels(problem, problem.estimate("auto"), for_criteria=True)
        self._terms, self._direction = problem.terms, options.direction
        self._cost = criterion_costs(problem.examples)[options.criterion]
        self._effects = list(problem.terms.blueprint.effects)
        self._kept = frozenset(effect for effect in self._effects if self._terms.name(effect) in options.keep)
        self._optional = [effect for effect in self._effects if effect not in self._kept]
        self._inside = {
            effect: frozenset(other for other in self._effects if set(other) < set(effect))
            for effect in problem.terms.blueprint.interactions
        }

    def names(self, effects: Effects) -> list[str]:
        return [self._terms.name(effect) for effect in self._effects if effect in effects]

    def by_steps(self) -> tuple[Effects, list[SelectionStep]]:
        current = self._kept if self._direction == "forward" else frozenset(self._effects)
        path = [SelectionStep(action="start", columns=self.names(current), value=self._value(current))]
        while moves := list(self._moves(current)):
            effect = min(moves, key=lambda effect: round(self._value(current ^ {effect}) / TIE))
            dropping, value = effect in current, self._value(current ^ {effect})
            # An effect that changes nothing, as a redundant one, is better out.
            if value > path[-1].value + (TIE if dropping else -2 * TIE):
                break
            current ^= {effect}
            name, columns = self._terms.name(effect), self.names(current)
            path.append(SelectionStep(action="drop" if dropping else "add", column=name, columns=columns, value=value))
        return current, path

    def over_subsets(self) -> tuple[Effects, list[SelectionStep]]:
        if len(self._optional) > MAX_SUBSET_EFFECTS:
            raise InvalidInput(
                "invalid_option",
                f"All subsets can be tried for at most {MAX_SUBSET_EFFECTS} columns and interactions, and there are "
                f"{len(self._optional)}. Use the direction `both`, or name some in `keep`.",
                [Place(pointer="/select/direction")],
            )
        best = []
        for size in range(len(self._optional) + 1):
            subsets = (self._kept.union(subset) for subset in combinations(self._optional, size))
            best.append(min(filter(self._is_whole, subsets), key=self._value))
        path = [SelectionStep(action="subset", columns=self.names(each), value=self._value(each)) for each in best]
        return min(best, key=self._value), path

    def _moves(self, current: Effects) -> Iterator[Effect]:
        for effect in reversed(self._optional):
            barred = "forward" if effect in current else "backward"
            if self._direction != barred and self._is_whole(current ^ {effect}):
                yield effect

    def _is_whole(self, effects: Effects) -> bool:
        return all(inside <= effects for effect, inside in self._inside.items() if effect in effects)

    def _value(self, effects: Effects) -> float:
        submodel = self.submodels.fit(effects)
        return 2 * submodel.loss + self._cost * submodel.effective_parameters
